#pragma once

#include <stop_token>

#include "cloud/settings/settings.hpp"

namespace waybill::cloud {

/// The stage that copies shipments, corrections and the registry to the archive, unread.
void run_archive(const Settings& settings, std::stop_token stop);

/// Has the archivers write all that Kafka holds now, and waits for that. If it cannot, as when a
/// server is away, it says so in the log and returns false.
bool bring_archive_up_to_date(const Settings& settings);

}  // namespace waybill::cloud
