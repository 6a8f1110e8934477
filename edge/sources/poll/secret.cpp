#include "edge/sources/poll/secret.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <system_error>

#include "shared/model/text.hpp"
#include "shared/runtime/files.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::edge {
namespace {

using namespace std::chrono_literals;

constexpr Duration command_timeout = 30s;
/// Many vehicles share one secret, and they must not each run a command that has just failed.
constexpr Duration rest_after_failure = 1s;
constexpr std::size_t max_secret_bytes = 16'384;

/// Starts a command in a process group of its own. What it says on standard error is dropped, as
/// that may hold a secret.
Result<pid_t> spawn(std::vector<std::string> command, const std::filesystem::path& folder,
                    int output) {
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  if (!folder.empty()) posix_spawn_file_actions_addchdir_np(&files, folder.c_str());
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, arguments[0], &files, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) return Error{"cannot be run: " + std::generic_category().message(error)};
  return child;
}

Result<std::string> output_of(const std::vector<std::string>& command,
                              const std::filesystem::path& folder, const std::stop_token& stop) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return Error{"cannot be run: too many open files"};
  const Descriptor reader(ends[0]);
  const Result<pid_t> child = spawn(command, folder, Descriptor(ends[1]).get());
  if (!child) return child.error();

  const Duration deadline = boot_clock() + command_timeout;
  std::string output;
  pollfd watch{.fd = reader.get(), .events = POLLIN};
  while (boot_clock() < deadline && !stop.stop_requested() && output.size() <= max_secret_bytes) {
    int status = 0;
    const bool ended = ::waitpid(*child, &status, WNOHANG) != 0;
    while (::poll(&watch, 1, ended ? 0 : 20) > 0 && output.size() <= max_secret_bytes) {
      std::array<char, 4'096> block{};
      const ssize_t count = ::read(watch.fd, block.data(), block.size());
      if (count > 0) output.append(block.data(), static_cast<std::size_t>(count));
      if (count <= 0) watch.fd = -1;
      if (!ended) break;
    }
    if (!ended) continue;
    if (status == 0) return output;
    return Error{fmt::format("failed with status {}",
                             WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status))};
  }
  ::kill(-*child, SIGKILL);
  ::waitpid(*child, nullptr, 0);
  return Error{"ran for over 30 s, or printed over 16 KB"};
}

}  // namespace

Secret::Secret(const Config& table, const std::string& name, const Config& user) : name_(name) {
  if (const Config command = table[name + "_command"]) {
    command_ = command.is_array() ? command.texts()
                                  : std::vector<std::string>{"/bin/sh", "-c", command.text()};
    if (command_.empty()) command.fail("names no program");
    folder_ = table["name"].path().parent_path();  // The configuration's own folder.
    lifetime_ = table[name + "_refresh"].duration_or(30min);
    return;
  }
  const std::optional<std::string> now = table.secret(name);
  if (!now) {
    user.fail(fmt::format("{{{0}}} needs {0}_file, {0}_env or {0}_command in this source", name));
  }
  file_ = table[name + "_file"].path_or({});
  value_ = *now;
}

Result<std::string> Secret::get(const std::stop_token& stop) {
  Result<std::string> value = fetch(stop);
  if (!value) return value;
  const std::string_view text = trim(*value);
  const auto is_control = [](unsigned char c) { return c < ' '; };
  if (text.empty() || text.size() > max_secret_bytes || std::ranges::any_of(text, is_control)) {
    return Error{fmt::format("the secret {{{}}} is not one line of text", name_)};
  }
  return std::string(text);
}

Result<std::string> Secret::fetch(const std::stop_token& stop) {
  if (!file_.empty()) {
    try {
      return read_file(file_);
    } catch (const std::system_error& error) {
      return Error{error.what()};
    }
  }
  const std::lock_guard lock(mutex_);
  const bool fresh =
      value_ && boot_clock() - fetched_at_ < (*value_ ? lifetime_ : rest_after_failure);
  if (!command_.empty() && !fresh) {
    value_ = output_of(command_, folder_, stop);
    if (!*value_) value_ = Error{fmt::format("{}_command {}", name_, value_->error().message)};
    fetched_at_ = boot_clock();
  }
  return *value_;
}

void Secret::refused(std::string_view value) {
  const std::lock_guard lock(mutex_);
  if (!command_.empty() && value_ && *value_ && trim(**value_) == value) value_.reset();
}

}  // namespace waybill::edge
