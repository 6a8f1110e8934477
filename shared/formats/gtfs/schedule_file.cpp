#include "shared/formats/gtfs/schedule_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <map>
#include <stdexcept>

#include "shared/formats/csv.hpp"
#include "shared/formats/gtfs/schedule.hpp"
#include "shared/formats/gtfs/service_time.hpp"
#include "shared/formats/gtfs/zip_file.hpp"
#include "shared/model/text.hpp"
#include "shared/model/transit_fields.hpp"

namespace waybill::formats::gtfs {
namespace {

constexpr std::size_t max_agencies = 100'000;
constexpr std::uint64_t max_rows_above_header = 10;
/// Timetables shrink to about a tenth. A zip may give this many times its size, or a few megabytes.
constexpr std::uint64_t max_expansion = 200;
constexpr std::uint64_t harmless_text_bytes = std::uint64_t{16} << 20;

std::optional<std::uint32_t> whole_number(std::string_view text) {
  std::uint32_t number = 0;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc() && rest == text.data() + text.size()) return number;
  const double spelled = parse_number(text).value_or(-1);  // A data frame writes 3 as 3.0.
  if (spelled < 0 || spelled > UINT32_MAX || spelled != std::trunc(spelled)) return std::nullopt;
  return static_cast<std::uint32_t>(spelled);
}

/// Degrees have no thousands, so a comma can only be the decimal mark.
std::optional<double> degrees(std::string_view text) {
  std::string dotted(text);
  std::ranges::replace(dotted, ',', '.');
  return parse_number(dotted);
}

/// The basic route types, and the extended ones by their hundreds.
std::string_view mode_of(std::string_view route_type) {
  static const std::map<std::uint32_t, std::string_view> modes{
      {0, "tram"},         {1, "metro"},      {2, "rail"},         {3, "bus"},
      {4, "ferry"},        {5, "cable-tram"}, {6, "cable-car"},    {7, "funicular"},
      {11, "trolleybus"},  {12, "monorail"},  {100, "rail"},       {200, "coach"},
      {400, "metro"},      {700, "bus"},      {800, "trolleybus"}, {900, "tram"},
      {1000, "ferry"},     {1100, "air"},     {1200, "ferry"},     {1300, "cable-car"},
      {1400, "funicular"}, {1500, "taxi"}};
  const auto type = whole_number(route_type);
  if (!type) return {};
  const auto found = modes.find(*type < 100 ? *type : *type / 100 * 100);
  return found == modes.end() ? std::string_view() : found->second;
}

constexpr std::array required_tables{"agency.txt", "stops.txt", "routes.txt", "trips.txt",
                                     "stop_times.txt"};

void require_tables(const ZipFile& zip) {
  for (const char* table : required_tables) {
    if (!zip.has(table)) throw std::runtime_error(fmt::format("it has no {}", table));
  }
}

/// Throws std::runtime_error for a file that cannot be used at all.
class Loader {
 public:
  Loader(const std::filesystem::path& file, std::stop_token stop)
      : zip_(file), zip_bytes_(std::filesystem::file_size(file)), stop_(std::move(stop)) {}

  LoadedSchedule load() {
    require_tables(zip_);
    read_agencies();
    read_stops();
    read_routes();
    read_trips();
    if (zip_.has("frequencies.txt")) read_frequencies();
    read_stop_times();
    return {
        schedule_,
        fmt::format("{} trips, {} stop times", schedule_->trip_count(), schedule_->call_count()),
        left_out_ == 0
            ? ""
            : fmt::format("left out {} rows or values; the first: {}", left_out_, first_left_out_)};
  }

 private:
  /// Calls `take` with the values of `columns` in each row. The first `required` of them must be in
  /// the header. `take` returns whether it used the row.
  template <std::size_t N, class Take>
  void read_table(const char* table, const char* const (&columns)[N], std::size_t required,
                  Take take) {
    table_ = table;
    std::array<std::optional<std::size_t>, N> places;
    std::size_t missing = 0;  // The first required column that has not been found.
    std::uint64_t rows = 0;
    std::uint64_t used = 0;
    CsvStream stream([&](const CsvRow& row) {
      line_ = row.line;
      if (missing < required) {
        if (row.line > max_rows_above_header || missing > 0) return;
        for (std::size_t i = 0; i < N; ++i) places[i] = row.column(columns[i]);
        while (missing < required && places[missing]) ++missing;
        return;
      }
      std::array<std::string_view, N> values;
      for (std::size_t i = 0; i < N; ++i) values[i] = row[places[i]];
      ++rows;
      used += row.problem.empty() ? take(values) : leave_out("{}", row.problem);
    });
    zip_.read(table, [&](std::string_view piece) {
      check_limits(piece.size());
      stream.feed(piece);
    });
    stream.finish();

    if (missing < required && line_ > 0) {
      throw std::runtime_error(fmt::format("{} has no column {}", table, columns[missing]));
    }
    if (rows == 0 && std::ranges::count(required_tables, std::string_view(table)) > 0) {
      throw std::runtime_error(fmt::format("{} has no rows", table));
    }
    if (used == 0 && rows > 0) {
      throw std::runtime_error(fmt::format("no row of {} can be used; {}", table, first_in_table_));
    }
    line_ = 0;
    first_in_table_.clear();
  }

  void check_limits(std::size_t more_text_bytes) {
    if (stop_.stop_requested()) throw std::runtime_error("stopped");
    text_bytes_ += more_text_bytes;
    if (text_bytes_ > max_schedule_text_bytes) {
      throw std::runtime_error(
          fmt::format("it unzips to more than {} GiB", max_schedule_text_bytes >> 30));
    }
    if (text_bytes_ > std::max(harmless_text_bytes, zip_bytes_ * max_expansion)) {
      throw std::runtime_error(
          fmt::format("it unzips to more than {} times its own size", max_expansion));
    }
    if (schedule_ && schedule_->memory_bytes() > max_schedule_bytes) {
      throw std::runtime_error(
          fmt::format("it needs more than {} MiB of memory", max_schedule_bytes >> 20));
    }
    if (operators_.size() > max_agencies) {
      throw std::runtime_error(fmt::format("it has more than {} agencies", max_agencies));
    }
  }

  /// Counts something unusable in the current row, and returns false.
  template <class... Args>
  bool leave_out(fmt::format_string<Args...> why, Args&&... args) {
    if (first_in_table_.empty()) {
      first_in_table_ = fmt::format("{} line {}: {}", table_, line_,
                                    fmt::format(why, std::forward<Args>(args)...));
    }
    if (left_out_++ == 0) first_left_out_ = first_in_table_;
    return false;
  }

  bool is_id(std::string_view column, std::string_view id) {
    return is_name(id) || leave_out("{} {} is no id", column, quoted(id));
  }

  /// The text if a record can hold it, else nothing.
  std::string name(std::string_view column, std::string_view text) {
    if (text.empty() || is_name(text)) return std::string(text);
    leave_out("{} {} is not one line of UTF-8, of at most {} bytes", column, quoted(text),
              max_name_bytes);
    return {};
  }

  void read_agencies() {
    read_table("agency.txt", {"agency_timezone", "agency_id", "agency_name"}, 1, [&](auto row) {
      const auto [zone_name, id, agency_name] = row;
      if (!schedule_) {
        const Result<TimeZone> zone = TimeZone::find(zone_name);
        if (!zone) return leave_out("{}", zone.error().message);
        schedule_ = std::make_shared<Schedule>(*zone);
      }
      operators_[name("agency_id", id)] = name("agency_name", agency_name);
      return true;
    });
  }

  void read_stops() {
    read_table("stops.txt", {"stop_id", "stop_name", "stop_lat", "stop_lon", "parent_station"}, 1,
               [&](auto row) {
                 const auto [id, stop_name, latitude, longitude, parent] = row;
                 if (!is_id("stop_id", id)) return false;
                 Schedule::Stop& stop = schedule_->add_stop(id);
                 stop.name = name("stop_name", stop_name);
                 stop.parent_id = name("parent_station", parent);
                 const auto north = degrees(latitude);
                 const auto east = degrees(longitude);
                 stop.place = north && east ? transit::place_at(*north, *east) : std::nullopt;
                 if (!stop.place && !latitude.empty()) {
                   leave_out("{}, {} is no place", quoted(latitude), quoted(longitude));
                 }
                 return true;
               });
  }

  void read_routes() {
    read_table("routes.txt",
               {"route_id", "agency_id", "route_short_name", "route_long_name", "route_type"}, 1,
               [&](auto row) {
                 const auto [id, agency, short_name, long_name, type] = row;
                 if (!is_id("route_id", id)) return false;
                 Schedule::Line& line = schedule_->add_line(id);
                 line.name = name("the name", short_name.empty() ? long_name : short_name);
                 line.mode = mode_of(type);
                 line.operator_id = name("agency_id", agency);
                 // A feed of one agency need not give it an id.
                 const bool sole = agency.empty() && operators_.size() == 1;
                 const auto known = sole ? operators_.begin() : operators_.find(line.operator_id);
                 if (known == operators_.end()) return true;
                 line.operator_id = known->first.empty() ? known->second : known->first;
                 line.operator_name = known->second;
                 return true;
               });
  }

  void read_trips() {
    read_table("trips.txt", {"trip_id", "route_id"}, 2, [&](auto row) {
      const auto [id, route] = row;
      if (!is_id("trip_id", id) || !is_id("route_id", route)) return false;
      schedule_->add_trip(id).line = &schedule_->add_line(route);
      return true;
    });
  }

  void read_frequencies() {
    read_table("frequencies.txt", {"trip_id"}, 1, [&](auto row) {
      if (schedule_->trip(row[0]) != nullptr) schedule_->add_trip(row[0]).repeats = true;
      return true;
    });
  }

  void read_stop_times() {
    read_table("stop_times.txt",
               {"trip_id", "stop_sequence", "stop_id", "arrival_time", "departure_time"}, 5,
               [&](auto row) {
                 const auto [trip, sequence_text, stop, arrival, departure] = row;
                 if (stop.empty()) return true;  // On-demand service calls at a zone.
                 const auto sequence = whole_number(sequence_text);
                 if (!sequence) {
                   return leave_out("stop_sequence {} is no whole number", quoted(sequence_text));
                 }
                 const Schedule::Call call{nullptr, *sequence, parse_time_of_day(arrival),
                                           parse_time_of_day(departure)};
                 const bool bad_arrival = !call.arrival_s && !arrival.empty();
                 if (bad_arrival || (!call.departure_s && !departure.empty())) {
                   return leave_out("the time {} is not HH:MM:SS",
                                    quoted(bad_arrival ? arrival : departure));
                 }
                 return is_id("stop_id", stop) &&
                        (schedule_->add_call(trip, stop, call) ||
                         leave_out("trip_id {} is not in trips.txt", quoted(trip)));
               });
    schedule_->finish();
  }

  ZipFile zip_;
  std::uint64_t zip_bytes_;
  std::stop_token stop_;
  std::shared_ptr<Schedule> schedule_;
  std::map<std::string, std::string> operators_;  ///< Names, by id.
  std::uint64_t text_bytes_ = 0;

  const char* table_ = "";
  std::uint64_t line_ = 0;
  std::uint64_t left_out_ = 0;
  std::string first_left_out_;
  std::string first_in_table_;
};

}  // namespace

Result<LoadedSchedule> load_schedule(const std::filesystem::path& zip, std::stop_token stop) {
  try {
    return Loader(zip, std::move(stop)).load();
  } catch (const std::runtime_error& error) {
    return Error{error.what()};
  }
}

std::optional<Error> check_schedule_file(const std::filesystem::path& zip) {
  try {
    require_tables(ZipFile(zip));
    return std::nullopt;
  } catch (const std::runtime_error& error) {
    return Error{error.what()};
  }
}

}  // namespace waybill::formats::gtfs
