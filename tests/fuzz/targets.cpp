// The fuzz targets, of which WAYBILL_FUZZ_TARGET names one. seeds.py makes their first inputs.

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <map>

#include "cloud/geofences/geofence.hpp"
#include "shared/formats/gtfs/gtfs_realtime.hpp"
#include "shared/formats/gtfs/schedule_file.hpp"
#include "shared/formats/gtfs/zip_file.hpp"
#include "shared/formats/mapping/parsers.hpp"
#include "shared/model/text.hpp"
#include "shared/runtime/files.hpp"
#include "shared/wire/compression.hpp"
#include "shared/wire/dead_letter.hpp"
#include "shared/wire/telemetry.hpp"
#include "shared/wire/transit.hpp"
#include "tests/fuzz/contract.hpp"

namespace waybill::fuzz {
namespace {

using formats::FormatOptions;
using formats::Parser;

/// Takes the next part off an input of several, such as a mapping and a payload.
std::string_view take(std::string_view& input, std::string_view end = "\n%%\n") {
  const std::string_view part = input.substr(0, input.find(end));
  input.remove_prefix(std::min(input.size(), part.size() + end.size()));
  return part;
}

class MemoryFile {
 public:
  explicit MemoryFile(std::string_view bytes) : file_(memfd_create("fuzz", 0)) {
    require(::write(file_.get(), bytes.data(), bytes.size()) == std::ssize(bytes),
            "a file is made");
  }
  std::filesystem::path path() const { return fmt::format("/proc/self/fd/{}", file_.get()); }

 private:
  Descriptor file_;
};

/// Null if the set-up is refused, which it may be with ConfigError only.
template <class Make>
std::unique_ptr<Parser> unless_refused(Make make) {
  try {
    return make();
  } catch (const ConfigError&) {
    return nullptr;
  }
}

/// Reads a line such as `csv twizy.toml`: a format, and files of the working folder.
std::unique_ptr<Parser> set_up(std::string_view line) {
  FormatOptions options{.format = std::string(take(line, " "))};
  while (!line.empty()) {
    const std::string_view word = take(line, " ");
    if (word.ends_with(".toml")) options.mapping = word;
    if (word.ends_with(".dbc")) options.dbc.emplace_back(word);
    if (word.ends_with(".zip")) options.gtfs = word;
    if (word.starts_with('*')) options.entity_pattern = word;
    if (word == "sampled") options.sampled = true;
  }
  return formats::make_parser(options);
}

/// Fills in the NMEA checksums that are written `*??`, since no mutation would get past them.
std::string with_checksums(std::string_view input) {
  std::string text(input);
  unsigned char sum = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '*' && text.compare(at, 3, "*??") == 0)
      text.replace(at + 1, 2, fmt::format("{:02X}", sum));
    sum = text[at] == '$' ? 0 : sum ^ text[at];
  }
  return text;
}

/// The input is one of the lines in `<target>.setups`, then a payload. As in the agent, a parser
/// outlives its payloads.
void fuzz_records(std::string_view target, std::string_view input) {
  static const auto parsers = [&] {
    std::map<std::string, std::unique_ptr<Parser>, std::less<>> all;
    const std::string setups = read_file(fmt::format("{}.setups", target));
    for (std::string_view rest = setups; !rest.empty();) {
      const std::string_view line = take(rest, "\n");
      all.emplace(line, set_up(line));
    }
    return all;
  }();
  auto chosen = parsers.lower_bound(take(input, "\n"));
  if (chosen == parsers.end()) chosen = parsers.begin();
  check_parser(*chosen->second, chosen->first == "nmea" ? with_checksums(input) : input);
}

/// A mapping, then a payload.
void fuzz_mapping(std::string_view input) {
  const std::string_view mapping = take(input);
  const bool json = input.starts_with('{') || input.starts_with('[');
  const auto parser = unless_refused([&] {
    const Config file = Config::parse(mapping, "mapping.toml");
    return json ? formats::make_json_parser(file) : formats::make_csv_parser(file);
  });
  if (parser) check_parser(*parser, input);
}

/// A DBC file, a mapping that may be empty, then a log.
void fuzz_dbc(std::string_view input) {
  const MemoryFile dbc(take(input));
  const std::string_view text = take(input);
  const MemoryFile mapping(text);
  const auto parser = unless_refused([&] {
    return formats::make_parser({.format = "candump",
                                 .mapping = text.empty() ? "" : mapping.path(),
                                 .dbc = {dbc.path()},
                                 .sampled = input.size() % 3 == 0});
  });
  if (parser) check_parser(*parser, input);
}

/// The six tables, then a GTFS-Realtime message to read by them.
void fuzz_gtfs(std::string_view input) {
  std::vector<formats::gtfs::ZipMember> members;
  for (const char* table : {"agency", "stops", "routes", "trips", "frequencies", "stop_times"}) {
    members.push_back({fmt::format("{}.txt", table), [text = take(input)]() mutable {
                         return std::string(std::exchange(text, {}));
                       }});
  }
  static const std::string zip = fmt::format("fuzzed-{}.zip", getpid());
  formats::gtfs::write_zip(zip, std::move(members));
  const auto loaded = formats::gtfs::load_schedule(zip);
  std::filesystem::remove(zip);
  require(is_text(loaded ? loaded->warning : loaded.error().message), "what is logged is text");
  if (!loaded) return;
  formats::GtfsRealtimeParser parser;
  parser.use(loaded->schedule);
  check_parser(parser, input);
}

void check_unpacked(const wire::Parcel& parcel) {
  auto batch = wire::unpack(parcel);
  if (!batch) return require(is_text(batch.error().message), "a dead letter's reason is text");
  const auto lighter = wire::unpack(wire::without_raw_copies(parcel));
  require(lighter && lighter->records == batch->records, "raw copies come off cleanly");
  check_records(std::move(batch->records));
}

void fuzz_envelope(std::string_view input) {
  if (const auto receipt = wire::decode_receipt(input)) {
    require(*wire::decode_receipt(wire::encode(*receipt)) == *receipt, "a receipt encodes equal");
  }
  const auto token = wire::read_token(input);
  const auto shipment = wire::decode_shipment(input);
  if (!shipment) return;
  require(token && *token == shipment->token, "the bridge reads the same token");
  require(*wire::decode_shipment(wire::encode(*shipment)) == *shipment, "a shipment encodes equal");
  for (const wire::Parcel& parcel : shipment->parcels) check_unpacked(parcel);
}

/// A byte for the count of records, the cargo, then any raw copies. They are compressed here, since
/// no mutation would get past zstd's checksum.
void fuzz_parcel(std::string_view input) {
  if (input.empty()) return;
  wire::Parcel parcel{.run = RunId{input.size() % 2},
                      .first = 1,
                      .count = static_cast<unsigned char>(input.front()),
                      .version = wire::parcel_version};
  input.remove_prefix(1);
  wire::append_frame(parcel.body, take(input), wire::Effort::fast);
  if (!input.empty()) wire::append_frame(parcel.body, input, wire::Effort::fast);
  check_unpacked(parcel);
}

void fuzz_kafka(std::string_view input) {
  if (auto telemetry = wire::decode_telemetry(input)) {
    check_records({.readings = std::move(telemetry->readings)});
  }
  if (auto transit = wire::decode_transit(input)) check_records(std::move(transit->records));
  if (const auto letter = wire::decode_dead_letter(input)) {
    require(*wire::decode_dead_letter(wire::encode(*letter)) == *letter, "a letter encodes equal");
  }
}

void fuzz_geojson(std::string_view input) {
  const auto fences = cloud::read_geojson(input, {.fallback_name = "fence"});
  if (!fences) return require(is_text(fences.error().message), "an error is text");
  for (const cloud::Geofence& fence : *fences) {
    const auto back = cloud::read_geojson(cloud::to_geojson(fence));
    require(back && *back == std::vector{fence}, "a geofence reads back equal");
  }
}

std::function<void(std::string_view)> chosen_target() {
  const std::map<std::string_view, void (*)(std::string_view)> targets{
      {"envelope", fuzz_envelope}, {"parcel", fuzz_parcel}, {"kafka", fuzz_kafka},
      {"mapping", fuzz_mapping},   {"dbc", fuzz_dbc},       {"gtfs", fuzz_gtfs},
      {"geojson", fuzz_geojson}};
  const char* name = std::getenv("WAYBILL_FUZZ_TARGET");
  require(name != nullptr, "WAYBILL_FUZZ_TARGET names a target");
  if (const auto found = targets.find(name); found != targets.end()) return found->second;
  return std::bind_front(fuzz_records, name);
}

}  // namespace
}  // namespace waybill::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it by this name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto target = waybill::fuzz::chosen_target();
  target({reinterpret_cast<const char*>(data), size});
  return 0;
}
