#include "cloud/stack/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <sstream>
#include <system_error>

#include "shared/runtime/files.hpp"

namespace waybill::cloud {
namespace {

constexpr int folder_descriptor = 3;
constexpr std::size_t least_room_bytes = 4 << 20;

/// By writing, since the free space that a disk reports leaves out quotas.
void require_room(const std::filesystem::path& folder) {
  const std::filesystem::path probe = folder / "room-to-start";
  write_file(probe, std::string(least_room_bytes, '.'));
  std::filesystem::remove(probe);
}

/// A write to a mapped file that finds no room raises SIGBUS. From here on, setting a handler for
/// that signal succeeds and does nothing, so it ends the process, which leaves no core file.
bool make_bus_errors_fatal() {
  constexpr auto load = BPF_LD | BPF_W | BPF_ABS;
  constexpr auto compare = BPF_JMP | BPF_JEQ | BPF_K;
  auto rules = std::to_array<sock_filter>({
      BPF_STMT(load, offsetof(seccomp_data, nr)),
      BPF_JUMP(compare, SYS_rt_sigaction, 0, 5),
      BPF_STMT(load, offsetof(seccomp_data, args[0])),
      BPF_JUMP(compare, SIGBUS, 0, 3),
      BPF_STMT(load, offsetof(seccomp_data, args[1])),
      BPF_JUMP(compare, 0, 1, 0),  // A call that only asks for the handler.
      BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | 0),
      BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
  });
  const sock_fprog filter{rules.size(), rules.data()};
  const rlimit no_core{};
  return setrlimit(RLIMIT_CORE, &no_core) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

/// The child's half of `spawn`. It returns only if it fails, with `errno` set.
void become(const Launch& launch, char* const* arguments, int folder, int output, pid_t parent) {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  setsid();

  const int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
  if (dup2(output, STDOUT_FILENO) < 0 || dup2(output, STDERR_FILENO) < 0 ||
      dup2(nothing, STDIN_FILENO) < 0 || dup2(folder, folder_descriptor) < 0 ||
      fcntl(folder_descriptor, F_SETFD, 0) < 0) {
    return;
  }
  closefrom(folder_descriptor + 1);
  if ((launch.enters_folder ? fchdir(folder_descriptor) : chdir("/")) < 0) return;
  if (const auto& account = launch.account) {
    if (setgroups(0, nullptr) < 0 || setgid(account->group) < 0 || setuid(account->user) < 0) {
      return;
    }
  }
  if (launch.dies_on_full_disk && !make_bus_errors_fatal()) {  // As under an emulator.
    dprintf(STDERR_FILENO, "a full disk can damage this program's data: seccomp: %s\n",
            strerrordesc_np(errno));
  }
  // A change of user clears this, so it comes last.
  if (prctl(PR_SET_PDEATHSIG, launch.orphan_signal) < 0 || getppid() != parent) return;
  execv(arguments[0], arguments);
}

}  // namespace

pid_t spawn(const Launch& launch, int output) {
  if (launch.dies_on_full_disk) require_room(launch.folder);
  std::vector<std::string> words = launch.command;
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  const Descriptor folder = open_file(launch.folder, O_RDONLY | O_DIRECTORY);

  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (child > 0) return child;

  become(launch, arguments.data(), folder.get(), output, parent);
  dprintf(STDERR_FILENO, "cannot run %s: %s\n", arguments[0], strerrordesc_np(errno));
  _exit(127);
}

std::string describe_exit(int status) {
  return WIFSIGNALED(status) ? fmt::format("was killed by signal {}", WTERMSIG(status))
                             : fmt::format("exited with status {}", WEXITSTATUS(status));
}

std::filesystem::path find_program(const std::string& name,
                                   std::vector<std::filesystem::path> folders,
                                   const std::string& package) {
  const char* search_path = std::getenv("PATH");
  std::istringstream rest(search_path ? search_path : "");
  for (std::string folder; std::getline(rest, folder, ':');) folders.emplace_back(folder);
  for (const auto& folder : folders) {
    if (access((folder / name).c_str(), X_OK) == 0) return std::filesystem::absolute(folder / name);
  }
  throw std::runtime_error(fmt::format("cannot find {}: install the package {}", name, package));
}

}  // namespace waybill::cloud
