#include "cloud/stack/supervisor.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <system_error>

#include "cloud/stack/child_log.hpp"
#include "shared/runtime/backoff.hpp"
#include "shared/runtime/config_error.hpp"
#include "shared/runtime/log.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::cloud {

using namespace std::chrono_literals;

namespace {

constexpr Duration steady_after = 30s;  // A child that lasts this long has its failures forgotten.
constexpr Duration longest_start = 10min;  // Kafka and Postgres may have logs to recover.
constexpr Duration longest_stop = 10s;
constexpr int failures_before_giving_up = 5;
constexpr int pipe_bytes = 1 << 20;

}  // namespace

struct Supervisor::Child {
  std::string name;
  Role role;
  Launch launch;
  ChildLog log;
  // One pipe serves all of the child's lives.
  Descriptor output;
  Descriptor output_writer;
  pid_t pid = 0;
  int status = 0;
  int failures = 0;
  Duration started_at{};
  std::optional<Duration> restart_at;
  Backoff backoff{250ms, 15s};

  void copy_output() {
    std::array<char, 65536> bytes;
    // At most one pipeful, so that a chatty child cannot keep the others waiting.
    for (int left = pipe_bytes; left > 0;) {
      const ssize_t count = read(output.get(), bytes.data(), bytes.size());
      if (count <= 0) return;
      log.append({bytes.data(), static_cast<std::size_t>(count)});
      left -= static_cast<int>(count);
    }
  }

  bool is_misconfigured() const {
    return role != Role::server && WIFEXITED(status) && WEXITSTATUS(status) == 2;
  }

  [[noreturn]] void give_up(const std::string& what) const {
    const std::string message =
        fmt::format("{} {}. The end of {}:\n{}", name, what, log.file().string(), log.last_words());
    if (is_misconfigured()) throw ConfigError(message);
    throw std::runtime_error(message);
  }
};

Supervisor::Supervisor(std::filesystem::path folder) : folder_(std::move(folder)) {
  std::filesystem::remove_all(folder_ / "run");
  make_private_folder(folder_ / "run");
  make_private_folder(folder_ / "logs");

  sigset_t wanted;
  sigemptyset(&wanted);
  for (const int number : {SIGCHLD, SIGTERM, SIGINT}) sigaddset(&wanted, number);
  // A blocked signal is delivered even if ignored, which would defeat nohup.
  if (std::signal(SIGHUP, SIG_DFL) != SIG_IGN) {
    sigaddset(&wanted, SIGHUP);
  } else {
    std::signal(SIGHUP, SIG_IGN);
  }
  std::signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &wanted, nullptr);
  signals_ = Descriptor(signalfd(-1, &wanted, SFD_NONBLOCK | SFD_CLOEXEC));
  if (!signals_) throw std::system_error(errno, std::generic_category(), "signalfd");
  // Postgres does not restart until the backends of a killed server have been reaped.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
}

Supervisor::~Supervisor() {
  stopping_ = true;
  for (const Role role : {Role::task, Role::stage, Role::server}) stop(role);
}

void Supervisor::start(const std::string& name, Role role, Launch how) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) < 0) {
    throw std::system_error(errno, std::generic_category(), "pipe");
  }
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  fcntl(ends[0], F_SETPIPE_SZ, pipe_bytes);
  children_.push_back(std::make_unique<Child>(Child{name, role, std::move(how),
                                                    ChildLog(folder_ / "logs" / (name + ".log")),
                                                    Descriptor(ends[0]), Descriptor(ends[1])}));
  launch(*children_.back());
}

void Supervisor::finish(const std::string& task) {
  const Child& child = child_named(task);
  await(task, [&] { return child.pid == 0; });
  if (child.status != 0) child.give_up(describe_exit(child.status));
}

void Supervisor::await(const std::string& name, const std::function<bool()>& ready) {
  const Duration deadline = boot_clock() + longest_start;
  Duration next_word = boot_clock() + 20s;
  while (!ready()) {
    if (boot_clock() > next_word) {
      log::info("still waiting for {} (see {})", name, child_named(name).log.file().string());
      next_word += 20s;
    }
    if (boot_clock() > deadline) child_named(name).give_up("did not become ready");
    // Output ends a step early, and asking again after each line would slow the start.
    for (const Duration next = boot_clock() + 40ms; boot_clock() < next;) step(next - boot_clock());
    for (const auto& child : children_) {
      if (child->failures >= (child->is_misconfigured() ? 1 : failures_before_giving_up)) {
        child->give_up(describe_exit(child->status));
      }
    }
  }
}

void Supervisor::watch() {
  for (;;) step(1h);
}

Supervisor::Child& Supervisor::child_named(const std::string& name) {
  return **std::ranges::find(children_, name, &Child::name);
}

std::filesystem::path Supervisor::pid_file(const Child& child) const {
  return folder_ / "run" / (child.name + ".pid");
}

void Supervisor::launch(Child& child) {
  child.started_at = boot_clock();
  child.pid = spawn(child.launch, child.output_writer.get());
  child.restart_at.reset();
  write_file(pid_file(child), fmt::format("{}\n", child.pid));
}

void Supervisor::restart_due() {
  for (const auto& child : children_) {
    if (!child->restart_at || *child->restart_at > boot_clock()) continue;
    child->restart_at = boot_clock() + child->backoff.next(random_id());  // In case this fails.
    try {
      launch(*child);
    } catch (const std::system_error& error) {
      log::error("restarting {}: {}", child->name, error.what());
    }
  }
}

void Supervisor::step(Duration longest) {
  std::vector<pollfd> watched{{signals_.get(), POLLIN, 0}};
  for (const auto& child : children_) {
    watched.push_back({child->output.get(), POLLIN, 0});
    if (child->restart_at && !stopping_) {
      longest = std::min(longest, *child->restart_at - boot_clock());
    }
  }
  poll(watched.data(), watched.size(), static_cast<int>(std::max(longest, 0ms).count()));

  for (std::size_t i = 0; i < children_.size(); ++i) {
    if (watched[i + 1].revents != 0) children_[i]->copy_output();
  }
  for (signalfd_siginfo signal{}; read(signals_.get(), &signal, sizeof signal) > 0;) {
    if (signal.ssi_signo == SIGCHLD) {
      reap();
    } else if (!stopping_) {
      throw StopRequested{};
    }
  }
  if (!stopping_) restart_due();
}

void Supervisor::reap() {
  int status = 0;
  for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
    const auto found = std::ranges::find(children_, pid, &Child::pid);
    if (found != children_.end()) ended(**found, status);
  }
}

void Supervisor::ended(Child& child, int status) {
  child.pid = 0;
  child.status = status;
  child.copy_output();
  std::error_code already_gone;
  std::filesystem::remove(pid_file(child), already_gone);
  if (stopping_ || child.role == Role::task) return;

  if (boot_clock() - child.started_at >= steady_after) {
    child.backoff.reset();
    child.failures = 0;
  }
  ++child.failures;
  const Duration wait = child.backoff.next(random_id());
  child.restart_at = boot_clock() + wait;
  log::warn("{} {}; starting it again in {} ms (see {})", child.name, describe_exit(status),
            wait.count(), child.log.file().string());
}

void Supervisor::stop(Role role) {
  const auto running = [role](const auto& child) { return child->role == role && child->pid != 0; };
  for (const bool by_force : {false, true}) {
    for (const auto& child : children_) {
      if (!running(child)) continue;
      if (by_force) log::warn("{} did not stop in time, and is killed", child->name);
      kill(child->pid, by_force ? child->launch.orphan_signal : child->launch.stop_signal);
      kill(child->pid, SIGCONT);
    }
    const Duration deadline = boot_clock() + longest_stop;
    while (std::ranges::any_of(children_, running) && boot_clock() < deadline) {
      step(deadline - boot_clock());
    }
  }
}

}  // namespace waybill::cloud
