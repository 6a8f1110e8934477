#pragma once

#include <stop_token>

#include "cloud/settings/settings.hpp"

namespace waybill::cloud {

/// The stage that stores readings, dead letters and the live view.
void run_load(const Settings& settings, std::stop_token stop);

}  // namespace waybill::cloud
