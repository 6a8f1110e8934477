#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "shared/runtime/config.hpp"

namespace waybill::cloud {

enum class ChannelKind { webhook, slack, log };

/// One `[[channel]]`.
struct Channel {
  std::string name;
  ChannelKind kind = ChannelKind::log;
  std::string url;  ///< May be a secret itself: never log it.
  std::string secret;
  std::filesystem::path ca;
  // Globs. An empty list takes everything.
  std::vector<std::string> types;
  std::vector<std::string> vehicles;
  Duration timeout = std::chrono::seconds(10);
  Duration give_up_after = std::chrono::days(7);
  /// More messages than this in a minute are a flood.
  std::int64_t max_per_minute = 20;

  /// `about` is the vehicle, or for an alert that has none, the subject.
  bool takes(std::string_view type, std::string_view about) const;
};

struct NotifySettings {
  std::vector<Channel> channels;  ///< Never empty: with none set, there is the log.
  Duration silent_after = std::chrono::minutes(15);  ///< Zero is never.
  Duration loss_interval = std::chrono::hours(1);
};

/// Only the notifier needs the channels' secrets; other commands check the rest without them.
enum class ChannelSecrets { read, skip };

/// Throws ConfigError.
NotifySettings read_notify_settings(const Config& file, ChannelSecrets secrets);

}  // namespace waybill::cloud
