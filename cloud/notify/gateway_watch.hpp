#pragma once

#include "cloud/storage/postgres.hpp"

// Alerts about gateways. Both pass over what happened before the database was made, which only a
// replay can have put there.
namespace waybill::cloud {

/// One `gateway_silent` for each silence of that length.
void alert_silent_gateways(pg::Connection& db, Duration silent_after);

/// A `data_loss` for each gateway that has lost more than its last one said, unless that was within
/// `interval`.
void alert_ledger_losses(pg::Connection& db, Duration interval);

}  // namespace waybill::cloud
