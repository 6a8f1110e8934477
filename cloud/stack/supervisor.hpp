#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cloud/stack/process.hpp"
#include "shared/model/time.hpp"
#include "shared/runtime/files.hpp"

namespace waybill::cloud {

/// Thrown out of a wait when SIGTERM, SIGINT or SIGHUP arrives.
struct StopRequested {};

/// Runs child processes, with their output in `<folder>/logs/NAME.log` and their process ids in
/// `<folder>/run/NAME.pid`. It works only while one of its waits is called. Make it before any
/// thread, since it takes over the process's signals.
class Supervisor {
 public:
  /// Stages are stopped before the servers that they use.
  enum class Role { task, stage, server };

  explicit Supervisor(std::filesystem::path folder);
  /// Stops every child, by force if it lingers.
  ~Supervisor();

  /// A task runs once. The others are started again when they end, after a wait that grows.
  void start(const std::string& name, Role role, Launch launch);

  /// Waits for a task. Throws if it fails, quoting its output.
  void finish(const std::string& task);
  /// Waits for a child to be ready. Throws if that takes minutes, or if any child keeps failing.
  void await(const std::string& name, const std::function<bool()>& ready);
  /// Keeps the children running until StopRequested.
  [[noreturn]] void watch();

 private:
  struct Child;

  Child& child_named(const std::string& name);
  void launch(Child& child);
  void restart_due();
  void step(Duration longest);
  void reap();
  void ended(Child& child, int status);
  void stop(Role role);
  std::filesystem::path pid_file(const Child& child) const;

  std::filesystem::path folder_;
  Descriptor signals_;
  std::vector<std::unique_ptr<Child>> children_;
  bool stopping_ = false;
};

}  // namespace waybill::cloud
