#pragma once

#include <stop_token>

#include "cloud/settings/settings.hpp"

namespace waybill::cloud {

/// The stage that turns shipments into records and dead letters, and keeps the ledger.
void run_unpack(const Settings& settings, std::stop_token stop);

}  // namespace waybill::cloud
