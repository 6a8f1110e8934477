#pragma once

#include <optional>

#include "shared/formats/gtfs/feed_message.hpp"
#include "shared/model/transit.hpp"

namespace waybill::formats::gtfs {

class Schedule;

/// The one measurement that a trip update gives, or its cancellation; nothing for a trip that has
/// finished or has not begun. It fills in the trip, the stop, the time and the delay, and no names.
/// `schedule` may be null.
Result<std::optional<Delay>> measure(const TripUpdate& update, Time measured_at,
                                     const Schedule* schedule);

}  // namespace waybill::formats::gtfs
