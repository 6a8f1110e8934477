#include "cloud/notify/notify_settings.hpp"

#include <algorithm>

#include "cloud/detect/findings.hpp"
#include "shared/model/text.hpp"

namespace waybill::cloud {
namespace {

using namespace std::chrono_literals;

ChannelKind read_kind(const Config& setting) {
  const std::string kind = lower_case(setting.text());
  if (kind == "webhook") return ChannelKind::webhook;
  if (kind == "slack") return ChannelKind::slack;
  if (kind == "log") return ChannelKind::log;
  setting.fail("must be \"webhook\", \"slack\" or \"log\"");
}

/// Any part may raise a type of its own, so only what looks like a slip is refused.
std::vector<std::string> read_types(const Config& setting) {
  std::vector<std::string_view> known{"gateway_silent", "data_loss"};
  known.insert(known.end(), event_type_names.begin(), event_type_names.end());
  std::vector<std::string> types;
  for (const Config& item : setting.items()) {
    const std::string& type = types.emplace_back(lower_case(item.text()));
    if (std::ranges::any_of(known, [&](auto name) { return matches_glob(type, name); })) continue;
    const std::string hint = did_you_mean(type, known);
    if (!hint.empty()) item.fail("unknown alert type " + quoted(type) + hint);
  }
  return types;
}

/// Nothing if it is not set; and if it is to be skipped, empty.
std::optional<std::string> read_secret(const Config& table, const std::string& key,
                                       ChannelSecrets secrets) {
  if (secrets == ChannelSecrets::read) return table.secret(key);
  const Config file = table[key + "_file"];
  const Config variable = table[key + "_env"];
  return file || variable ? std::optional<std::string>("") : std::nullopt;
}

void read_destination(const Config& table, ChannelSecrets secrets, Channel& channel) {
  const auto hidden_url = read_secret(table, "url", secrets);
  if (hidden_url && table["url"]) table["url"].fail("give one of url, url_file and url_env");
  channel.url = hidden_url ? *hidden_url : table["url"].text();
  const std::string url = lower_case(channel.url);
  const bool is_skipped = hidden_url && secrets == ChannelSecrets::skip;
  if (!is_skipped && !url.starts_with("http://") && !url.starts_with("https://")) {
    table.fail("the url must begin with https:// or http://");
  }
  channel.ca = table["ca"].path_or({});
  channel.timeout = table["timeout"].duration_or(channel.timeout);
  if (channel.timeout < 100ms || channel.timeout > 5min)
    table["timeout"].fail("must be 100ms to 5m");
  channel.give_up_after = table["give_up_after"].duration_or(channel.give_up_after);

  if (channel.kind != ChannelKind::webhook) return;
  const auto secret = read_secret(table, "secret", secrets);
  if (!secret) table.fail("a webhook is signed: give secret_file or secret_env");
  channel.secret = *secret;
}

Channel read_channel(const Config& table, ChannelSecrets secrets) {
  Channel channel{.name = table["name"].text(),
                  .kind = read_kind(table["kind"]),
                  .types = read_types(table["types"]),
                  .vehicles = table["vehicles"].texts()};
  if (!is_plain_name(channel.name))
    table["name"].fail("use letters, digits, \".\", \"_\" and \"-\"");
  if (const Config limit = table["max_per_minute"])
    channel.max_per_minute = limit.integer(1, 100'000);
  if (channel.kind != ChannelKind::log) read_destination(table, secrets, channel);
  return channel;
}

}  // namespace

bool Channel::takes(std::string_view type, std::string_view about) const {
  const auto allow = [](const std::vector<std::string>& globs, std::string_view text) {
    return globs.empty() ||
           std::ranges::any_of(globs, [&](const auto& glob) { return matches_glob(glob, text); });
  };
  return allow(types, type) && allow(vehicles, about);
}

NotifySettings read_notify_settings(const Config& file, ChannelSecrets secrets) {
  NotifySettings settings;
  settings.silent_after = file["notify"]["silent_after"].duration_or(settings.silent_after);
  settings.loss_interval = file["notify"]["loss_interval"].duration_or(settings.loss_interval);
  for (const Config& table : file["channel"].items()) {
    Channel channel = read_channel(table, secrets);
    if (std::ranges::count(settings.channels, channel.name, &Channel::name) > 0) {
      table["name"].fail("an earlier channel has the same name");
    }
    settings.channels.push_back(std::move(channel));
  }
  if (settings.channels.empty()) settings.channels.push_back({.name = "log"});
  return settings;
}

}  // namespace waybill::cloud
