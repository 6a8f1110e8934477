#pragma once

#include <filesystem>

namespace waybill::edge {

enum class Until {
  stopped,    ///< SIGTERM or SIGINT.
  delivered,  ///< Also when every file has been read and everything has a receipt.
};

/// Runs the agent, and returns its exit status. Throws if it cannot start.
int run_agent(const std::filesystem::path& config, Until until);

}  // namespace waybill::edge
