#include "shared/formats/gtfs/gtfs_realtime.hpp"

#include <fmt/core.h>

#include <map>
#include <span>

#include "shared/formats/gtfs/delay_rule.hpp"
#include "shared/formats/gtfs/feed_message.hpp"
#include "shared/formats/gtfs/schedule.hpp"
#include "shared/formats/gtfs/schedule_file.hpp"
#include "shared/model/text.hpp"
#include "shared/model/transit_fields.hpp"
#include "shared/runtime/config_error.hpp"
#include "shared/runtime/log.hpp"

namespace waybill::formats {
namespace {

using namespace gtfs;

/// Periods and informed entities, in all the alerts of one payload.
constexpr std::size_t max_feed_alert_parts = 1'000'000;

/// Turns the entities of one payload into records.
class FeedReader {
 public:
  FeedReader(const FeedMessage& feed, const Schedule* schedule,
             const std::optional<EntityPattern>& pattern, Parsed& out)
      : feed_(feed),
        schedule_(schedule),
        pattern_(pattern),
        out_(out),
        first_delay_(out.records.delays.size()) {}

  void read() {
    // Positions come second, so that they can take their delays from the trip updates.
    std::vector<std::pair<std::size_t, FeedEntity>> vehicles;
    for (std::size_t i = 0; i < feed_.entities.size(); ++i) {
      const Result<FeedEntity> entity = decode_entity(feed_.entities[i]);
      if (!entity) reject(i, "entity", entity.error());
      if (!entity || entity->is_deleted) continue;
      if (entity->trip_update) reject(i, "trip update", read_trip_update(*entity));
      if (entity->alert) reject(i, "alert", read_alert(*entity));
      if (entity->vehicle) vehicles.emplace_back(i, *entity);
    }
    if (!vehicles.empty()) index_delays();
    for (const auto& [i, entity] : vehicles) reject(i, "vehicle position", read_position(entity));

    if (const Result<Time> time = time_of(0)) {
      out_.records.snapshots.push_back({*time, static_cast<std::int32_t>(feed_.entities.size())});
    }
  }

 private:
  void reject(std::size_t index, std::string_view what, const std::optional<Error>& error) {
    if (!error) return;
    out_.records.rejects.push_back({fmt::format("unusable {}: {}", what, error->message),
                                    fmt::format("entity {}", index + 1),
                                    feed_of(feed_.timestamp, feed_.entities[index])});
  }

  void leave_out(std::string_view what) {
    if (out_.values_left_out++ == 0) out_.first_left_out = what;
  }

  /// An entity's own timestamp, else the header's.
  Result<Time> time_of(std::int64_t own) const {
    const std::int64_t timestamp = own != 0 ? own : feed_.timestamp;
    if (timestamp == 0) return Error{"neither it nor the feed's header has a timestamp"};
    if (const std::optional<Time> time = to_time(timestamp)) return *time;
    return Error{fmt::format("the timestamp {} is not in seconds since 1970", timestamp)};
  }

  /// Finds the line, operator and station: in the feed, else the schedule, else the entity's id.
  void describe(Delay& delay, const TripDescriptor& trip, std::string_view entity_id) const {
    delay.line_id = trip.route_id;
    delay.station_id = delay.stop_id;
    if (schedule_ != nullptr) describe_from_schedule(delay, trip);

    const auto match = pattern_ ? pattern_->match(entity_id) : std::nullopt;
    if (!match) return;
    if (delay.operator_id.empty()) delay.operator_id = match->operator_id;
    if (delay.station_id.empty() && !delay.cancelled) delay.station_id = match->station_id;
    if (delay.line_id.empty() && !match->line_id.empty()) {
      // Operators number their lines without regard to each other.
      delay.line_id = fmt::format("{}{}{}", match->operator_id,
                                  match->operator_id.empty() ? "" : ":", match->line_id);
    }
  }

  void describe_from_schedule(Delay& delay, const TripDescriptor& trip) const {
    const Schedule::Trip* known = trip.route_id.empty() ? schedule_->trip(trip.trip_id) : nullptr;
    if (const auto* line = known != nullptr ? known->line : schedule_->line(trip.route_id)) {
      delay.line_id = line->id;
      delay.line_name = line->name;
      delay.mode = line->mode;
      delay.operator_id = line->operator_id;
      delay.operator_name = line->operator_name;
    }
    if (const Schedule::Stop* stop = schedule_->stop(delay.stop_id)) {
      const Schedule::Stop& station = schedule_->station_of(*stop);
      delay.station_id = station.id;
      delay.station_name = station.name;
      delay.station_place = station.place;
    }
  }

  std::optional<Error> read_trip_update(const FeedEntity& entity) {
    if (auto error = decode_trip_update(*entity.trip_update, update_)) return error;
    const Result<Time> measured_at = time_of(update_.timestamp);
    if (!measured_at) return measured_at.error();
    Result<std::optional<Delay>> measured = measure(update_, *measured_at, schedule_);
    if (!measured) return measured.error();
    if (!*measured) return std::nullopt;

    Delay& delay = **measured;
    if (delay.trip_id.empty()) delay.trip_id = entity.id;
    delay.vehicle_id = update_.vehicle.id;
    describe(delay, update_.trip, entity.id);
    if (auto error = transit::check(delay)) return error;
    if (out_.records.delays.empty()) out_.records.delays.reserve(feed_.entities.size());
    out_.records.delays.push_back(std::move(delay));
    return std::nullopt;
  }

  std::optional<Error> read_alert(const FeedEntity& entity) {
    const Result<Time> measured_at = time_of(0);
    if (!measured_at) return measured_at.error();
    if (alert_parts_ > max_feed_alert_parts) {
      return Error{fmt::format("the alerts before it have over {} parts", max_feed_alert_parts)};
    }
    Result<ServiceAlert> alert = decode_alert(*entity.alert);
    if (!alert) return alert.error();
    alert->alert_id = entity.id;
    alert->measured_at = *measured_at;
    if (auto error = transit::check(*alert)) return error;
    alert_parts_ += alert->periods.size() + alert->subjects.size();
    out_.records.service_alerts.push_back(std::move(*alert));
    return std::nullopt;
  }

  void index_delays() {
    for (const Delay& delay : std::span(out_.records.delays).subspan(first_delay_)) {
      if (delay.delay_s) delays_[{delay.trip_id, delay.vehicle_id}] = *delay.delay_s;
    }
  }

  std::optional<std::int32_t> delay_of(const VehiclePosition& position) const {
    for (const std::string_view vehicle : {position.vehicle.id, std::string_view()}) {
      const auto found = delays_.find({position.trip.trip_id, vehicle});
      if (found != delays_.end()) return found->second;
    }
    return position.delay;
  }

  Signals signals_of(const VehiclePosition& position) {
    Signals signals;
    const auto set = [&](Signal signal, std::optional<double> value, double factor = 1) {
      if (value && !signals.set(signal, *value * factor)) {
        leave_out(fmt::format("{} {} is out of range", info(signal).name, *value * factor));
      }
    };
    set(Signal::latitude, position.latitude);
    set(Signal::longitude, position.longitude);
    set(Signal::heading_deg, position.bearing);
    set(Signal::speed_kph, position.speed, 3.6);
    // Feeds that know no odometer often write zero.
    if (position.odometer != 0.0) set(Signal::odometer_km, position.odometer, 0.001);
    if (signals.drop_false_position()) leave_out("a position is (0, 0), or half missing");
    return signals;
  }

  std::optional<Error> read_position(const FeedEntity& entity) {
    const Result<VehiclePosition> position = decode_vehicle_position(*entity.vehicle);
    if (!position) return position.error();
    const Result<Time> measured_at = time_of(position->timestamp);
    if (!measured_at) return measured_at.error();
    // Labels need not be unique, but some feeds renumber their entities in every snapshot.
    const auto [own_id, label] = position->vehicle;
    const std::string_view id = !own_id.empty() ? own_id : !label.empty() ? label : entity.id;
    if (!is_name(id)) return Error{fmt::format("{} is no vehicle id", quoted(id))};

    Reading reading{std::string(id), *measured_at, signals_of(*position)};
    const auto add_text = [&](const char* name, std::string_view text) {
      if (is_name(text)) {
        reading.extra.push_back({name, std::string(text)});
      } else if (!text.empty()) {
        leave_out(fmt::format("{} {} is no name", name, quoted(text)));
      }
    };
    Delay trip;
    describe(trip, position->trip, entity.id);
    add_text("trip_id", position->trip.trip_id);
    add_text("line_id", trip.line_id);
    add_text("line_name", trip.line_name);
    add_text("mode", trip.mode);
    add_text("operator_id", trip.operator_id);
    add_text("stop_id", position->stop_id);
    add_text("label", label);
    if (const auto delay_s = delay_of(*position)) {
      reading.extra.push_back({"delay_s", static_cast<double>(*delay_s)});
    }
    if (reading.signals.empty() && reading.extra.empty())
      return Error{"it has no position or trip"};
    out_.records.readings.push_back(std::move(reading));
    return std::nullopt;
  }

  const FeedMessage& feed_;
  const Schedule* schedule_;
  const std::optional<EntityPattern>& pattern_;
  Parsed& out_;
  std::size_t first_delay_;
  std::size_t alert_parts_ = 0;
  TripUpdate update_;
  /// By trip and vehicle.
  std::map<std::pair<std::string_view, std::string_view>, std::int32_t> delays_;
};

}  // namespace

void GtfsRealtimeParser::parse(std::string_view payload, const Context& /*context*/, Parsed& out) {
  const Result<FeedMessage> feed = decode_feed(payload);
  if (feed) {
    FeedReader(*feed, schedule_.get(), pattern_, out).read();
    return;
  }
  // What is text is most likely a server's own account of what went wrong.
  const std::string text = !payload.empty() && is_text(payload) ? ": " + quoted(payload, 200) : "";
  out.records.rejects.push_back(
      {fmt::format("not a GTFS-Realtime feed: {}{}", feed.error().message, text), "",
       std::string(payload)});
}

std::unique_ptr<Parser> make_gtfs_realtime_parser(const FormatOptions& options) {
  std::optional<EntityPattern> pattern;
  if (!options.entity_pattern.empty()) {
    const Result<EntityPattern> parsed = EntityPattern::parse(options.entity_pattern);
    if (!parsed) throw ConfigError(parsed.error().message);
    pattern = *parsed;
  }
  auto parser = std::make_unique<GtfsRealtimeParser>(std::move(pattern));
  if (!options.gtfs.empty()) {
    const std::string file = options.gtfs.string();
    const Result<LoadedSchedule> loaded = load_schedule(options.gtfs);
    if (!loaded) {
      throw ConfigError(fmt::format("{}: not a static GTFS: {}", file, loaded.error().message));
    }
    if (!loaded->warning.empty()) log::warn("{}: {}", file, loaded->warning);
    parser->use(loaded->schedule);
  }
  return parser;
}

}  // namespace waybill::formats
