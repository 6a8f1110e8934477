#pragma once

#include <stop_token>

#include "cloud/settings/settings.hpp"

namespace waybill::cloud {

/// The stage that deletes what has outlived `[archive] retention` or `[postgres] retention`, when
/// it starts and then every hour. Age counts from arrival. With neither set, it does nothing.
void run_retention(const Settings& settings, std::stop_token stop);

}  // namespace waybill::cloud
