#pragma once

#include <sys/types.h>

#include <csignal>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cloud/enrolment/account.hpp"

namespace waybill::cloud {

/// Leads a child to its folder whatever the folders above it allow. See `Launch::enters_folder`.
inline constexpr const char* own_folder = "/proc/self/fd/3";

/// How to start and end a child process.
struct Launch {
  std::vector<std::string> command;  ///< The first word is the program's full path.
  std::filesystem::path folder;
  /// Whether it starts in `folder`. If not it starts in `/`, and finds `folder` as `own_folder`.
  bool enters_folder = true;
  std::optional<Account> account;  ///< Ours, if absent.
  int stop_signal = SIGTERM;
  int orphan_signal = SIGKILL;  ///< What the kernel sends it if we die first.
  /// For a program that does harm if it outlives a write that failed. It is not started while its
  /// disk is full, and a failed write to a mapped file kills it whatever handler it asks for.
  bool dies_on_full_disk = false;
};

/// Starts a child in a session of its own, writing to `output`. A child that cannot be set up says
/// why there and exits with status 127. The calling thread must outlive the child. Throws
/// std::system_error if none was started.
pid_t spawn(const Launch& launch, int output);

/// `exited with status 1` or `was killed by signal 9`, from what `waitpid` gave.
std::string describe_exit(int status);

/// The first file of that name in `folders` or on the PATH. Throws, naming the package, if none.
std::filesystem::path find_program(const std::string& name,
                                   std::vector<std::filesystem::path> folders,
                                   const std::string& package);

}  // namespace waybill::cloud
