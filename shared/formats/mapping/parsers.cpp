#include "shared/formats/mapping/parsers.hpp"

#include "shared/model/text.hpp"

namespace waybill::formats {

std::unique_ptr<Parser> make_mapped_parser(const FormatOptions& options) {
  if (!options.mapping.empty()) {
    const Config mapping = Config::load(options.mapping);
    return equal_ignoring_case(options.format, "csv") ? make_csv_parser(mapping)
                                                      : make_json_parser(mapping);
  }
  for (const auto& [name, text] : shipped_mappings()) {
    if (!equal_ignoring_case(name, options.format)) continue;
    return make_json_parser(Config::parse(text, std::string(name) + ".toml"));
  }
  throw ConfigError("the format " + options.format + R"( needs a mapping: a TOML file such as

  time = "timestamp"
  vehicle = "vin"

  [signals]
  speed_kph = { from = "speed", unit = "mph" }
  latitude = "lat"
  longitude = "lon"

in which the quoted names are your fields or columns. docs/mappings.md has the rest.)");
}

}  // namespace waybill::formats
