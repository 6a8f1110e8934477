#pragma once

#include "edge/agent/inlet.hpp"

namespace waybill::edge {

/// The agent at one moment, for `status` and the metrics.
struct Status {
  std::string gateway;
  bool connected = false;
  std::string link_problem;
  std::optional<Duration> since_receipt;
  UplinkTotals uplink;
  BufferTotals buffer;
  std::uint64_t quota = 0;
  std::string buffer_problem;
  std::optional<Time> oldest;
  std::optional<Time> now;
  std::string_view clock_authority;
  std::vector<const Inlet*> sources;
};

std::string to_json(const Status& status);
std::string to_text(const Status& status);
/// Brings the metrics of the buffer, the uplink and the clock up to date.
void update_metrics(const Status& status);

}  // namespace waybill::edge
