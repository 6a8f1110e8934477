#pragma once

#include <span>
#include <string>

#include "cloud/storage/postgres.hpp"
#include "cloud/windows/window_settings.hpp"
#include "shared/model/records.hpp"

namespace waybill::cloud {

/// One message of `waybill.transit`.
struct TransitDelivery {
  std::string source;
  Records records;
  Time received_at;
};

/// Stores all but the windows: arrivals, line statuses, stops, alerts, each trip's latest delay and
/// each feed's latest answer. Neither order nor repeats change the outcome.
void store_transit(pg::Connection& db, std::span<const TransitDelivery> deliveries,
                   const WindowSettings& settings);

/// Deletes the latest delays of trips that the live view has no more use for.
void forget_finished_trips(pg::Connection& db);

}  // namespace waybill::cloud
