#pragma once

#include <stop_token>

#include "cloud/settings/settings.hpp"

namespace waybill::cloud {

/// The `api` stage: REST, the live stream and the dashboard.
void run_api(const Settings& settings, std::stop_token stop);

}  // namespace waybill::cloud
