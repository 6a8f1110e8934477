#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>

namespace waybill::sim {

/// A real `waybill-edge` on an enrolled gateway's folder, with a source for each maker. It ends
/// when this does, even if the simulator is killed.
class AgentProcess {
 public:
  explicit AgentProcess(std::filesystem::path folder);
  AgentProcess(const AgentProcess&) = delete;
  AgentProcess& operator=(const AgentProcess&) = delete;
  ~AgentProcess();

  /// Where it listens: `http://127.0.0.1:port`.
  const std::string& url() const { return url_; }

  /// Throws if it has exited.
  void check();

  /// Stops taking data in. The agent then exits once all that it holds has a receipt.
  void start_draining();
  /// Whether that has happened. Throws if it exited otherwise.
  bool has_drained();

 private:
  void start(const std::filesystem::path& config, const char* option);
  void stop();

  std::filesystem::path folder_;
  std::string url_;
  pid_t pid_ = 0;  ///< Zero once it has exited.
};

}  // namespace waybill::sim
