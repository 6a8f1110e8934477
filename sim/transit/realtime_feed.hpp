#pragma once

#include <string>

#include "sim/transit/network.hpp"

// The network at one moment, as GTFS-Realtime messages.
namespace waybill::sim::transit {

using Feed = std::string (*)(const Network&, Time);

std::string trip_updates(const Network& network, Time time);
std::string vehicle_positions(const Network& network, Time time);
std::string service_alerts(const Network& network, Time time);

struct Faults {
  Duration period;  ///< The feed is made anew this often.
  double share;     ///< Of its editions, those that are broken, repeated or late, in equal parts.
};

/// What a server with those faults answers at `now`.
std::string answer(Feed feed, const Network& network, Time now, const Faults& faults);

}  // namespace waybill::sim::transit
