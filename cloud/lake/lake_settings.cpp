#include "cloud/lake/lake_settings.hpp"

#include "shared/model/text.hpp"

namespace waybill::cloud {
namespace {

std::vector<std::string> usual_modes() {
  return {// What the route types of a static GTFS become.
          "air", "bus", "cable-car", "cable-tram", "coach", "ferry", "funicular", "metro",
          "monorail", "rail", "taxi", "tram", "trolleybus",
          // TfL's, besides.
          "dlr", "elizabeth-line", "national-rail", "overground", "replacement-bus", "river-bus",
          "river-tour", "tflrail", "tube"};
}

std::vector<std::string> tube_lines() {
  return {"bakerloo",     "central",  "circle",     "district", "hammersmith-city", "jubilee",
          "metropolitan", "northern", "piccadilly", "victoria", "waterloo-city"};
}

Duration read_limit(const Config& setting) {
  const Duration limit = setting.duration();
  if (limit < std::chrono::seconds(1)) setting.fail("must be a second or more, as in \"15m\"");
  return limit;
}

SilenceLimit read_silence_limit(const Config& setting) {
  const std::string text = lower_case(setting.text());
  if (text == "off" || text == "false") return std::nullopt;
  return read_limit(setting);
}

void read_checks(const Config& table, LakeSettings& lake) {
  if (const Config limit = table["max_wait"]) lake.max_wait = read_limit(limit);
  lake.modes = table["modes"] ? table["modes"].texts() : usual_modes();
  lake.lines["tube"] = tube_lines();
  for (const Config& lines : table["lines"].members()) {
    lake.lines[lower_case(lines.key())] = lines.texts();
  }
  if (const Config limit = table["feed_freshness"]) lake.feed_freshness = read_silence_limit(limit);
  for (const Config& source : table["freshness"].members()) {
    lake.freshness[source.key()] = read_silence_limit(source);
  }
}

void read_lineage(const Config& table, LineageToken token, LakeSettings& lake) {
  lake.lineage_file = table["file"].path_or({});
  lake.lineage_namespace = table["namespace"].text_or("waybill");
  lake.lineage_url = table["url"].text_or("");
  const std::string url = lower_case(lake.lineage_url);
  if (table["url"] && !url.starts_with("http://") && !url.starts_with("https://")) {
    table["url"].fail("must start with http:// or https://");
  }
  const bool in_file = static_cast<bool>(table["token_file"]);
  const bool in_variable = static_cast<bool>(table["token_env"]);
  if (token == LineageToken::read && (in_file || in_variable)) {
    lake.lineage_token = table.secret("token").value_or("");
  }
}

}  // namespace

LakeSettings read_lake_settings(const Config& file, LineageToken token) {
  const Config table = file["lake"];
  LakeSettings lake;
  lake.folder = table["folder"].path_or({});
  lake.environment = table["environment"].path_or({});
  if (const Config memory = table["memory"]) {
    lake.memory_bytes = memory.bytes();
    if (lake.memory_bytes < 500'000'000) memory.fail("must be 500MB or more");
  }
  read_checks(table, lake);
  for (const char* mart : {"mart_line_performance", "mart_stop_arrivals", "mart_disruption_events",
                           "mart_vehicle_daily"}) {
    if (const Config owner = table["owners"][mart]) lake.owners[mart] = owner.text();
  }
  read_lineage(table["lineage"], token, lake);
  return lake;
}

}  // namespace waybill::cloud
