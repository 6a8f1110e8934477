#pragma once

#include <stop_token>

#include "cloud/settings/settings.hpp"

namespace waybill::cloud::api {

/// Until `stop`, records every stage's place in every partition for `api.stage_history`, and
/// reports the api stage healthy while the database answers. Any number may run at once.
void sample_stages(const Settings& settings, const std::stop_token& stop);

}  // namespace waybill::cloud::api
