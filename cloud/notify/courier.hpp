#pragma once

#include <stop_token>

#include "cloud/notify/bell.hpp"
#include "cloud/notify/notify_settings.hpp"
#include "cloud/storage/postgres.hpp"

namespace waybill::cloud {

/// Sends one channel's alerts, one message at a time, until `stop`. A message is marked as sent
/// only after the receiver has taken it, so a crash repeats at most one, under the same key.
/// `news` rings when there may be more to send.
void deliver(pg::Connection& db, const Channel& channel, Bell& news, const std::stop_token& stop);

}  // namespace waybill::cloud
