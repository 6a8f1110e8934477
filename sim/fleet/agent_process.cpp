#include "sim/fleet/agent_process.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <system_error>

#include "shared/net/address.hpp"
#include "shared/runtime/files.hpp"
#include "sim/fleet/makers.hpp"

namespace waybill::sim {

AgentProcess::AgentProcess(std::filesystem::path folder) : folder_(std::move(folder)) {
  const std::string address = net::Address{"127.0.0.1", net::free_port()}.text();
  url_ = "http://" + address;
  std::string config = read_file(folder_ / "edge.toml");
  for (const Maker& maker : makers) {
    config += fmt::format("\n[[source]]\nname = \"{0}\"\nformat = \"{0}\"\nlisten = \"{1}\"\n",
                          maker.name, address);
  }
  write_file(folder_ / "simulated.toml", config);
  start(folder_ / "simulated.toml", nullptr);
}

AgentProcess::~AgentProcess() {
  stop();
}

void AgentProcess::start(const std::filesystem::path& config, const char* option) {
  const std::filesystem::path program = program_path().parent_path() / "waybill-edge";
  pid_ = ::fork();
  if (pid_ < 0) throw std::system_error(errno, std::generic_category(), "cannot start an agent");
  if (pid_ > 0) return;
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);
  ::setpgid(0, 0);  // Ctrl-C is for us, and we stop it.
  ::execl(program.c_str(), program.c_str(), "run", "--config", config.c_str(), option, nullptr);
  ::_exit(127);
}

void AgentProcess::stop() {
  if (pid_ <= 0) return;
  ::kill(pid_, SIGTERM);
  TEMP_FAILURE_RETRY(::waitpid(pid_, nullptr, 0));
  pid_ = 0;
}

void AgentProcess::check() {
  if (has_drained()) throw std::runtime_error("the agent of " + folder_.string() + " was stopped");
}

void AgentProcess::start_draining() {
  stop();
  start(folder_ / "edge.toml", "--once");
}

bool AgentProcess::has_drained() {
  int status = 0;
  if (pid_ > 0 && ::waitpid(pid_, &status, WNOHANG) == pid_) pid_ = 0;
  if (status != 0) throw std::runtime_error("the agent of " + folder_.string() + " failed");
  return pid_ == 0;
}

}  // namespace waybill::sim
