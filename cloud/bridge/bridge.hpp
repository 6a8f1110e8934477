#pragma once

#include <stop_token>

#include "cloud/settings/settings.hpp"

namespace waybill::cloud {

/// The stage that carries shipments from MQTT to Kafka, and receipts back.
void run_bridge(const Settings& settings, std::stop_token stop);

}  // namespace waybill::cloud
