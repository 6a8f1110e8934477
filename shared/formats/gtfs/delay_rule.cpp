#include "shared/formats/gtfs/delay_rule.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "shared/formats/gtfs/schedule.hpp"
#include "shared/formats/gtfs/service_time.hpp"
#include "shared/model/text.hpp"

namespace waybill::formats::gtfs {
namespace {

using namespace std::chrono_literals;
using std::chrono::seconds;
using Call = Schedule::Call;

constexpr Duration furthest_ahead = 15min;
constexpr Duration furthest_past = 1min;

/// Precondition: there is at least one.
const Prediction& next_stop(const std::vector<Prediction>& predictions, Time now) {
  const Prediction* last_timed = nullptr;
  for (const Prediction& prediction : predictions) {
    if (prediction.event.time == 0) continue;
    if (prediction.event.time >= unix_ms(now) / 1'000) return prediction;
    last_timed = &prediction;
  }
  return last_timed != nullptr ? *last_timed : predictions.front();
}

/// Which run of which trip it is.
Result<Delay> identify(const TripUpdate& update) {
  const bool is_copy = update.trip.relationship == TripDescriptor::duplicated;
  const TripDescriptor& trip = is_copy ? update.properties : update.trip;
  Delay delay{.trip_id = std::string(trip.trip_id),
              .service_date = parse_service_date(trip.start_date),
              .start_time_s = parse_time_of_day(trip.start_time)};
  if (!delay.service_date && !trip.start_date.empty()) {
    return Error{fmt::format("start_date {} is not YYYYMMDD", quoted(trip.start_date))};
  }
  if (!delay.start_time_s && !trip.start_time.empty()) {
    return Error{fmt::format("start_time {} is not HH:MM:SS", quoted(trip.start_time))};
  }
  // A trip may be known by its line, direction and start alone.
  if (delay.trip_id.empty() && !trip.route_id.empty() && delay.start_time_s) {
    delay.trip_id = fmt::format("{}/{}", trip.route_id, trip.direction_id.value_or(0));
  }
  return delay;
}

/// What the static schedule says of one predicted stop.
struct Planned {
  std::string_view stop_id;
  bool is_origin = false;
  std::optional<std::chrono::sys_days> service_date;
  std::optional<Time> time;
};

/// Looks a prediction up among the calls of its trip, whose service day may have to be guessed.
class Timetable {
 public:
  Timetable(const Schedule& schedule, const Schedule::Trip& trip, const TripUpdate& update,
            const Delay& run)
      : schedule_(schedule), calls_(schedule.calls(trip)), service_date_(run.service_date) {
    if (!trip.repeats && update.trip.relationship != TripDescriptor::duplicated) {
      shift_s_ = 0;
    } else if (run.start_time_s && !calls_.empty() && calls_.front().departure_s) {
      shift_s_ = *run.start_time_s - *calls_.front().departure_s;
    }
  }

  /// `near` is about when the vehicle will be there.
  std::optional<Planned> find(const Prediction& prediction, Time near) const {
    const auto numbered = std::ranges::find_if(
        calls_, [&](const Call& call) { return call.sequence == prediction.stop_sequence; });
    if (numbered != calls_.end() && is_at(*numbered, prediction.stop_id)) {
      return plan(*numbered, prediction, near);
    }
    // A loop calls twice at one stop.
    const auto distance = [&](const Planned& planned) {
      return planned.time ? std::chrono::abs(*planned.time - near) : Duration::max();
    };
    std::optional<Planned> closest;
    for (const Call& call : calls_) {
      if (call.stop->id != prediction.stop_id) continue;
      const Planned planned = plan(call, prediction, near);
      if (!closest || distance(planned) < distance(*closest)) closest = planned;
    }
    return closest;
  }

 private:
  /// Another platform of the same station will do.
  bool is_at(const Call& call, std::string_view stop_id) const {
    if (stop_id.empty() || call.stop->id == stop_id) return true;
    const Schedule::Stop* stop = schedule_.stop(stop_id);
    return stop != nullptr && &schedule_.station_of(*stop) == &schedule_.station_of(*call.stop);
  }

  Planned plan(const Call& call, const Prediction& prediction, Time near) const {
    Planned planned{call.stop->id, &call == &calls_.front(), service_date_};
    const bool by_arrival = call.arrival_s && (prediction.is_arrival || !call.departure_s);
    const std::optional<std::int32_t> listed_s = by_arrival ? call.arrival_s : call.departure_s;
    if (!listed_s || !shift_s_) return planned;
    const std::int32_t time_s = *listed_s + *shift_s_;
    if (!service_date_) planned.service_date = nearest_service_date(schedule_.zone(), time_s, near);
    planned.time = instant_of(schedule_.zone(), *planned.service_date, time_s);
    return planned;
  }

  const Schedule& schedule_;
  std::vector<Call> calls_;
  std::optional<std::chrono::sys_days> service_date_;
  std::optional<std::int32_t> shift_s_;  ///< From the listed times to this run's, if that is known.
};

std::optional<Planned> look_up(const Schedule* schedule, const TripUpdate& update, const Delay& run,
                               const Prediction& prediction, Time near) {
  const auto relationship = update.trip.relationship;
  if (schedule == nullptr || relationship == TripDescriptor::added ||
      relationship == TripDescriptor::brand_new || relationship == TripDescriptor::replacement) {
    return std::nullopt;
  }
  const Schedule::Trip* trip = schedule->trip(update.trip.trip_id);
  if (trip == nullptr) return std::nullopt;
  return Timetable(*schedule, *trip, update, run).find(prediction, near);
}

/// Fills in the stop and the delay. Returns false if the trip has finished or has not begun.
Result<bool> measure_at_next_stop(const TripUpdate& update, const Schedule* schedule,
                                  Delay& delay) {
  const Time now = delay.measured_at;
  const Prediction& next = next_stop(update.predictions, now);
  const StopTimeEvent& event = next.event;
  const std::optional<Time> time = to_time(event.time);
  if (event.time != 0 && !time) {
    return Error{fmt::format("the stop time {} is not in seconds since 1970", event.time)};
  }
  if (time && (*time > now + furthest_ahead || *time < now - furthest_past)) return false;

  const std::optional<Planned> planned = look_up(schedule, update, delay, next, time.value_or(now));
  std::optional<Time> scheduled = to_time(event.scheduled_time);
  if (!scheduled && planned && planned->time) scheduled = *planned->time;

  if (event.delay) {
    delay.delay_s = event.delay;
  } else if (time && scheduled) {
    delay.delay_s = static_cast<std::int32_t>(
        std::clamp<std::int64_t>((*time - *scheduled) / 1s, INT32_MIN, INT32_MAX));
  } else {
    delay.delay_s = update.delay;
  }

  if (time) scheduled = *time - seconds(delay.delay_s.value_or(0));
  const bool is_origin = planned ? planned->is_origin : next.stop_sequence.value_or(2) <= 1;
  if (is_origin && scheduled && *scheduled > now) return false;

  delay.stop_id = next.stop_id.empty() && planned ? planned->stop_id : next.stop_id;
  if (next.stop_sequence) delay.stop_sequence = static_cast<std::int32_t>(*next.stop_sequence);
  if (planned) delay.service_date = planned->service_date;
  return true;
}

}  // namespace

Result<std::optional<Delay>> measure(const TripUpdate& update, Time measured_at,
                                     const Schedule* schedule) {
  const std::optional<Delay> nothing;
  // Unlike a cancelled trip, a deleted one is not to be shown at all.
  if (update.trip.relationship == TripDescriptor::deleted) return nothing;
  Result<Delay> delay = identify(update);
  if (!delay) return delay.error();
  delay->measured_at = measured_at;

  if (update.trip.relationship == TripDescriptor::canceled) {
    delay->cancelled = true;
  } else if (!update.predictions.empty()) {
    const Result<bool> running = measure_at_next_stop(update, schedule, *delay);
    if (!running) return running.error();
    if (!*running) return nothing;
  } else if (update.stop_time_updates == 0 && update.delay) {
    delay->delay_s = update.delay;
  } else {
    return nothing;
  }
  return std::optional(std::move(*delay));
}

}  // namespace waybill::formats::gtfs
