#pragma once

#include "cloud/storage/postgres.hpp"

namespace waybill::cloud {

/// Sets the metrics that only the database knows: the ledger's sums, what gateways say of their
/// backlog, and open gaps. They stand in for agents that Prometheus cannot reach. A gateway is
/// silent after `silent_after`, unless that is zero.
void update_fleet_gauges(pg::Connection& db, Duration silent_after);

}  // namespace waybill::cloud
