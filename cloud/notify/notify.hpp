#pragma once

#include <stop_token>

#include "cloud/settings/settings.hpp"

namespace waybill::cloud {

/// The stage that sends the outbox's alerts, and watches gateways. Each channel has its own thread
/// and connection, so that one that hangs holds up no other.
void run_notify(const Settings& settings, std::stop_token stop);

}  // namespace waybill::cloud
