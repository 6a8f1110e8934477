#include "shared/formats/formats.hpp"

#include <fmt/format.h>

#include "shared/formats/can/can_parser.hpp"
#include "shared/formats/gtfs/gtfs_realtime.hpp"
#include "shared/formats/mapping/parsers.hpp"
#include "shared/formats/nmea/nmea.hpp"
#include "shared/formats/tfl/tfl.hpp"
#include "shared/model/text.hpp"
#include "shared/runtime/config_error.hpp"

namespace waybill::formats {
namespace {

/// The members of FormatOptions that a format reads. Setting another is a mistake.
enum Takes : unsigned { nothing = 0, mapping = 1, dbc = 2, schedule = 4, entity_pattern = 8 };

struct Format {
  std::string_view name;
  FormatKind kind;
  std::unique_ptr<Parser> (*make)(const FormatOptions&);
  unsigned takes = nothing;
};

const std::vector<Format>& formats() {
  static const std::vector<Format> table = [] {
    std::vector<Format> all;
    // Messages about vehicles.
    for (const EmbeddedFile& file : shipped_mappings()) {
      all.push_back({file.name, FormatKind::message, make_mapped_parser, mapping});
    }
    all.push_back({"json", FormatKind::message, make_mapped_parser, mapping});
    all.push_back({"csv", FormatKind::message, make_mapped_parser, mapping});

    // Buses.
    all.push_back({"candump", FormatKind::bus, make_candump_parser, dbc | mapping});
    all.push_back({"nmea", FormatKind::bus, make_nmea_parser});
    all.push_back({"gpsd", FormatKind::bus, make_gpsd_parser});

    // Transit feeds.
    all.push_back(
        {"gtfs-rt", FormatKind::transit, make_gtfs_realtime_parser, schedule | entity_pattern});
    all.push_back({"tfl-arrivals", FormatKind::transit, make_tfl_arrivals_parser});
    all.push_back({"tfl-status", FormatKind::transit, make_tfl_status_parser});
    all.push_back({"tfl-stops", FormatKind::transit, make_tfl_stops_parser});

    return all;
  }();
  return table;
}

const Format& find_format(std::string_view name) {
  for (const Format& format : formats()) {
    if (equal_ignoring_case(format.name, name)) return format;
  }
  const std::vector<std::string_view> names = format_names();
  throw ConfigError(fmt::format("unknown format {}{}; the formats are {}", quoted(name),
                                did_you_mean(name, names), fmt::join(names, ", ")));
}

}  // namespace

FormatKind kind_of(std::string_view format) {
  return find_format(format).kind;
}

std::unique_ptr<Parser> make_parser(const FormatOptions& options) {
  const Format& format = find_format(options.format);
  const auto check = [&](Takes option, bool given, std::string_view what) {
    if (given && (format.takes & option) == 0) {
      throw ConfigError(fmt::format("the format {} takes no {}", format.name, what));
    }
  };
  check(mapping, !options.mapping.empty(), "mapping");
  check(dbc, !options.dbc.empty(), "DBC file");
  check(schedule, !options.gtfs.empty(), "static GTFS");
  check(entity_pattern, !options.entity_pattern.empty(), "entity pattern");
  return format.make(options);
}

std::vector<std::string_view> format_names() {
  std::vector<std::string_view> names;
  for (const Format& format : formats()) names.push_back(format.name);
  return names;
}

}  // namespace waybill::formats
