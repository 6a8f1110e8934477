#include "sim/transit/realtime_feed.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <protozero/pbf_writer.hpp>

// The numbers are those of the fields in gtfs-realtime.proto.
namespace waybill::sim::transit {
namespace {

using namespace std::chrono_literals;
using protozero::pbf_writer;

std::int64_t unix_s(Time time) {
  return unix_ms(time) / 1'000;
}

/// A FeedMessage, whose entities `write` adds.
template <class Write>
std::string feed_message(Time time, Write write) {
  std::string bytes;
  pbf_writer feed(bytes);
  {
    pbf_writer header(feed, 1);
    header.add_string(1, "2.0");
    header.add_int64(3, unix_s(time));
  }
  write(feed);
  return bytes;
}

void write_trip(pbf_writer descriptor, const Network& network, const Run& run) {
  constexpr int canceled = 3;
  std::string date = format_time(run.service_date).substr(0, 10);
  std::erase(date, '-');
  descriptor.add_string(1, run.trip.id());
  descriptor.add_string(3, date);
  if (network.is_cancelled(run)) descriptor.add_enum(4, canceled);
  descriptor.add_string(5, Network::line_id(run.trip.line));
}

/// Six vehicles serve each direction in turn.
void write_vehicle(pbf_writer descriptor, const Run& run) {
  descriptor.add_string(
      1, fmt::format("{}-{}{:02}", Network::operator_of(run.trip.line).id, run.trip.line + 1,
                     run.trip.direction * 6 + run.trip.number % 6));
}

/// Precondition: the run has not finished.
int next_call(const Network& network, const Run& run, Time time) {
  int call = 0;
  while (network.actual(run, call) < time) ++call;
  return call;
}

void write_stop_time_update(pbf_writer update, const Network& network, const Run& run, int call) {
  update.add_uint32(1, call + 1);
  {
    const Time actual = network.actual(run, call);
    pbf_writer event(update, call == 0 ? 3 : 2);
    if (Network::operator_of(run.trip.line).states_delays) {
      event.add_int32(1, static_cast<std::int32_t>((actual - network.scheduled(run, call)) / 1s));
    }
    event.add_int64(2, unix_s(actual));
  }
  update.add_string(4, network.station(run.trip, call).platform_id(run.trip.direction));
}

void write_position(pbf_writer position, const Network& network, const Run& run, int call,
                    Time time) {
  const Station from = network.station(run.trip, call - 1);
  const Station to = network.station(run.trip, call);
  const Time left = network.actual(run, call - 1);
  const std::chrono::duration<double> hop = network.actual(run, call) - left;
  const double along = (time - left) / hop;
  const int east = to.east - from.east;
  const int north = to.north - from.north;
  position.add_float(1, static_cast<float>(std::lerp(from.latitude(), to.latitude(), along)));
  position.add_float(2, static_cast<float>(std::lerp(from.longitude(), to.longitude(), along)));
  position.add_float(3, static_cast<float>(std::fmod(
                            std::atan2(east, north) * 180 / std::numbers::pi + 360, 360)));
  position.add_float(5, static_cast<float>(std::hypot(east, north) * 600 / hop.count()));
}

void write_alert(pbf_writer alert, int line, const Network::Incident& incident) {
  constexpr int technical_problem = 3;
  constexpr int significant_delays = 3;
  {
    pbf_writer period(alert, 1);
    period.add_int64(1, unix_s(incident.start));
    period.add_int64(2, unix_s(incident.start + 1h));
  }
  pbf_writer(alert, 5).add_string(2, Network::line_id(line));
  alert.add_enum(6, technical_problem);
  alert.add_enum(7, significant_delays);
  pbf_writer header(alert, 10);
  pbf_writer(header, 1).add_string(
      1, fmt::format("Line {}: delays of up to {} minutes", line + 1, incident.peak_s / 60 + 1));
}

}  // namespace

std::string trip_updates(const Network& network, Time time) {
  return feed_message(time, [&](pbf_writer& feed) {
    for (const Run& run : network.runs_at(time)) {
      pbf_writer entity(feed, 2);
      entity.add_string(1, run.trip.id());
      pbf_writer update(entity, 3);
      write_trip({update, 1}, network, run);
      if (network.is_cancelled(run)) continue;
      // Like real feeds, it still lists the stop that has just been left.
      for (int call = std::max(next_call(network, run, time) - 1, 0); call < stops_per_line;
           ++call) {
        write_stop_time_update({update, 2}, network, run, call);
      }
      write_vehicle({update, 3}, run);
    }
  });
}

std::string vehicle_positions(const Network& network, Time time) {
  return feed_message(time, [&](pbf_writer& feed) {
    for (const Run& run : network.runs_at(time)) {
      const int call = next_call(network, run, time);
      if (call == 0 || network.is_cancelled(run)) continue;
      pbf_writer entity(feed, 2);
      entity.add_string(1, run.trip.id());
      pbf_writer vehicle(entity, 4);
      write_trip({vehicle, 1}, network, run);
      write_position({vehicle, 2}, network, run, call, time);
      vehicle.add_int64(5, unix_s(time));
      vehicle.add_string(7, network.station(run.trip, call).platform_id(run.trip.direction));
      write_vehicle({vehicle, 8}, run);
    }
  });
}

std::string service_alerts(const Network& network, Time time) {
  return feed_message(time, [&](pbf_writer& feed) {
    for (int line = 0; line < network.lines(); ++line) {
      const Network::Incident incident = network.incident(line, time);
      if (incident.peak_s == 0) continue;
      pbf_writer entity(feed, 2);
      entity.add_string(1, fmt::format("{}-{}", Network::line_id(line), unix_s(incident.start)));
      write_alert({entity, 5}, line, incident);
    }
  });
}

std::string answer(Feed feed, const Network& network, Time now, const Faults& faults) {
  const Time edition =
      std::chrono::floor<std::chrono::seconds>(now - now.time_since_epoch() % faults.period);
  const double luck = network.chance({unix_ms(edition)});
  if (luck >= faults.share) return feed(network, edition);
  if (luck < faults.share / 3) return feed(network, edition - faults.period);
  if (luck < faults.share * 2 / 3) return feed(network, edition - 10min);
  std::string broken = feed(network, edition);
  broken.pop_back();
  return broken;
}

}  // namespace waybill::sim::transit
