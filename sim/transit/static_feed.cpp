#include "sim/transit/static_feed.hpp"

#include <fmt/compile.h>

#include <set>

#include "shared/formats/gtfs/zip_file.hpp"

namespace waybill::sim::transit {
namespace {

using formats::gtfs::ZipMember;

/// A file of a header, and then of what `write_rows(out, i)` gives for each `i` below `count`.
template <class WriteRows>
ZipMember table(const char* name, const char* header, std::size_t count, WriteRows write_rows) {
  return {name, [=, next = std::size_t{0}]() mutable {
            std::string piece = next == 0 ? fmt::format("{}\n", header) : "";
            if (next < count) write_rows(piece, static_cast<int>(next++));
            return piece;
          }};
}

template <class Visit>
void for_each_trip(int line, Visit visit) {
  for (int weekday = 0; weekday < 7; ++weekday) {
    for (int i = 0; i < 2 * trips_per_day; ++i) {
      visit(Trip{line, weekday, i / trips_per_day, i % trips_per_day});
    }
  }
}

std::vector<Station> stations_of(const Network& network) {
  std::set<Station> stations;
  for (int line = 0; line < network.lines(); ++line) {
    for (int call = 0; call < stops_per_line; ++call)
      stations.insert(network.station({line}, call));
  }
  return {stations.begin(), stations.end()};
}

void write_stops(std::string& out, const Station& station) {
  const std::string common =
      fmt::format("{},{:.5f},{:.5f}", station.name(), station.latitude(), station.longitude());
  out += fmt::format("{},{},1,\n", station.id(), common);
  for (const int direction : {0, 1}) {
    out += fmt::format("{},{},0,{}\n", station.platform_id(direction), common, station.id());
  }
}

void write_stop_times(std::string& out, const Network& network, const Trip& trip) {
  const std::string id = trip.id();
  for (int call = 0; call < stops_per_line; ++call) {
    const int time_s = network.scheduled_s(trip, call);
    const std::string time = fmt::format(FMT_COMPILE("{:02}:{:02}:{:02}"), time_s / 3'600,
                                         time_s / 60 % 60, time_s % 60);
    out += fmt::format(FMT_COMPILE("{},{},{},{},{}\n"), id, time, time,
                       network.station(trip, call).platform_id(trip.direction), call + 1);
  }
}

}  // namespace

void write_static_feed(const Network& network, const std::filesystem::path& file) {
  const std::vector<Station> stations = stations_of(network);
  std::vector<ZipMember> tables;
  tables.push_back(table("agency.txt", "agency_id,agency_name,agency_url,agency_timezone",
                         operators.size(), [](std::string& out, int i) {
                           out += fmt::format("{},{},https://example.org,{}\n", operators[i].id,
                                              operators[i].name, zone_name);
                         }));
  tables.push_back(table(
      "calendar.txt",
      "service_id,monday,tuesday,wednesday,thursday,friday,saturday,sunday,start_date,end_date", 7,
      [](std::string& out, int weekday) {
        out += fmt::format("D{}", weekday);
        for (int day = 0; day < 7; ++day) out += day == weekday ? ",1" : ",0";
        out += ",20000101,20991231\n";
      }));
  tables.push_back(
      table("stops.txt", "stop_id,stop_name,stop_lat,stop_lon,location_type,parent_station",
            stations.size(), [&](std::string& out, int i) { write_stops(out, stations[i]); }));
  tables.push_back(table("routes.txt", "route_id,agency_id,route_short_name,route_type",
                         network.lines(), [](std::string& out, int line) {
                           const Operator& runner = Network::operator_of(line);
                           out += fmt::format("{},{},{},{}\n", Network::line_id(line), runner.id,
                                              line + 1, runner.route_type);
                         }));
  tables.push_back(table("trips.txt", "route_id,service_id,trip_id,direction_id", network.lines(),
                         [](std::string& out, int line) {
                           for_each_trip(line, [&](const Trip& trip) {
                             out += fmt::format("{},D{},{},{}\n", Network::line_id(line),
                                                trip.weekday, trip.id(), trip.direction);
                           });
                         }));
  tables.push_back(
      table("stop_times.txt", "trip_id,arrival_time,departure_time,stop_id,stop_sequence",
            network.lines(), [&](std::string& out, int line) {
              for_each_trip(line, [&](const Trip& trip) { write_stop_times(out, network, trip); });
            }));
  formats::gtfs::write_zip(file, std::move(tables));
}

}  // namespace waybill::sim::transit
