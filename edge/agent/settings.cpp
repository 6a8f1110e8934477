#include "edge/agent/settings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "edge/sources/keys.hpp"
#include "edge/sources/schedule.hpp"
#include "edge/sources/transports.hpp"
#include "shared/model/text.hpp"

namespace waybill::edge {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t smallest_quota = 64'000;

std::string read_plain_name(const Config& value) {
  std::string name = value.text();
  if (!is_plain_name(name)) {
    value.fail("must be 1 to 64 letters, digits, dots, hyphens and underscores, such as \"van-1\"");
  }
  return name;
}

const Transport& choose_transport(const Config& table) {
  const Transport* chosen = nullptr;
  std::vector<std::string_view> keys;
  for (const Transport& transport : transports()) {
    keys.push_back(transport.key);
    if (!table[transport.key]) continue;
    if (chosen != nullptr) {
      table[transport.key].fail(
          fmt::format("cannot stand beside {}: a source has one transport", chosen->key));
    }
    chosen = &transport;
  }
  if (chosen == nullptr) table.fail(fmt::format("needs one of {}", fmt::join(keys, ", ")));
  return *chosen;
}

/// Says where in the file the error of a format's own code comes from.
template <class Make>
auto located(const Config& where, Make make) {
  try {
    return make();
  } catch (const ConfigError& error) {
    where.fail(error.what());
  }
}

SourcePlan read_source(const Config& table, const Settings& agent) {
  if (!table.is_table()) table.fail("must be a table: write [[source]] above its keys");
  SourceSettings source{.name = read_plain_name(table["name"])};
  const auto name_of = [](const SourcePlan& plan) { return plan.settings.name; };
  if (std::ranges::count(agent.sources, source.name, name_of) > 0) {
    table["name"].fail("another source has this name");
  }
  if (source.name == onboard_source) {
    table["name"].fail("is the name under which fused bus data travels: choose another");
  }

  formats::FormatOptions& format = source.format;
  format.format = lower_case(table["format"].text());
  source.kind = located(table["format"], [&] { return formats::kind_of(format.format); });
  const bool is_bus = source.kind == formats::FormatKind::bus;
  format.sampled = is_bus;
  format.mapping = table["mapping"].path_or({});
  for (const Config& dbc : table["dbc"].items()) format.dbc.push_back(dbc.path());
  format.entity_pattern = table["entity_pattern"].text_or("");
  source.raw = table["raw"].flag_or(!is_bus);
  source.vehicle = table["vehicle"].text_or(is_bus ? agent.gateway : "");
  if (table["vehicle"] && !is_name(source.vehicle)) {
    table["vehicle"].fail("must be 1 to 200 bytes with no control character");
  }

  const Transport& transport = choose_transport(table);
  SourcePlan plan{.settings = source, .transport = transport.key};
  plan.parser = located(table, [&] { return formats::make_parser(format); });
  plan.start = with_schedule(table, source, agent.buffer.path.parent_path(),
                             transport.configure(table, source));
  return plan;
}

UplinkSettings read_uplink(const Config& table) {
  UplinkSettings uplink;
  uplink.interval = table["interval"].duration_or(uplink.interval);
  uplink.heartbeat = table["heartbeat"].duration_or(std::max(uplink.heartbeat, uplink.interval));
  if (uplink.interval < 0s || uplink.interval > 12h) table["interval"].fail("must be 0s to 12h");
  if (uplink.heartbeat < 100ms || uplink.heartbeat > 12h) {
    table["heartbeat"].fail("must be 100ms to 12h");
  }
  return uplink;
}

}  // namespace

std::filesystem::path buffer_path(const Config& file, const std::filesystem::path& file_path) {
  const Config path = file["buffer"]["path"];
  if (path) return path.path();
  // The service cannot write to /etc, so an enrolled folder works there unchanged.
  std::error_code absent;
  const bool is_packaged = std::filesystem::equivalent(
      std::filesystem::absolute(file_path).parent_path(), "/etc/waybill-edge", absent);
  return (is_packaged ? "/var/lib/waybill-edge" : file_path.parent_path()) / "buffer.db";
}

Settings load_settings(const std::filesystem::path& path) {
  const Config file = Config::load(path);
  Settings settings{.gateway = read_plain_name(file["gateway"]),
                    .broker = read_broker(file["broker"], file["broker"]["url"]),
                    .buffer = {.path = buffer_path(file, path)},
                    .uplink = read_uplink(file["uplink"]),
                    .trust_system_clock = file["clock"]["trust_system"].flag_or(false),
                    .make_fusion = configure_fusion(file)};
  settings.broker.client_id = settings.gateway;
  settings.broker.subscriptions = {wire::receipt_topic(settings.gateway)};
  // Heartbeats and their receipts show that the link lives, so pings would only cost data.
  settings.broker.keep_alive =
      std::max<Duration>({settings.uplink.heartbeat, settings.uplink.interval, 5min}) + 1min;
  // Knocks cost less data than the shipment that would have gone in their place. Paho then takes a
  // second to connect, so they must come well within one for the map to be current in two.
  settings.broker.knock_every = settings.uplink.interval > 1s ? settings.uplink.interval : 600ms;
  if (const Config quota = file["buffer"]["quota"]) {
    settings.buffer.quota = quota.bytes();
    if (settings.buffer.quota < smallest_quota) quota.fail("must be \"64KB\" or more");
  }
  if (const Config listen = file["metrics"]["listen"]) settings.metrics = read_address(listen);
  for (const Config& table : file["source"].items()) {
    settings.sources.push_back(read_source(table, settings));
  }
  file.reject_unknown_keys();
  return settings;
}

}  // namespace waybill::edge
