#include "cloud/notify/message.hpp"

#include <fmt/core.h>

#include <map>

#include "shared/model/json_writer.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::cloud {
namespace {

using namespace std::chrono_literals;

/// An alert that is sent this long after it could have been known is late.
constexpr Duration late_after = 2min;
constexpr std::size_t lines_in_digest = 10;

bool is_late(const Alert& alert, Time now) {
  return now - alert.raised_at > late_after;
}

std::string in_words(Duration age) {
  if (age >= 48h) return fmt::format("{} days", age / 24h);
  if (age >= 1h) return fmt::format("{} h {} min", age / 1h, age % 1h / 1min);
  return fmt::format("{} min", age / 1min);
}

std::string line_of(const Alert& alert, Time now) {
  std::string when = format_time(alert.happened_at).substr(0, 19);
  when[10] = ' ';
  const std::string age =
      is_late(alert, now) ? fmt::format(", {} ago", in_words(now - alert.happened_at)) : "";
  return fmt::format("{} ({} UTC{})", alert.summary, when, age);
}

std::map<std::string, std::size_t> count_types(const Message& message) {
  std::map<std::string, std::size_t> counts;
  for (const Alert& alert : message.alerts) ++counts[alert.type];
  return counts;
}

void write_alert(JsonWriter& json, const Alert& alert, Time now) {
  json.begin_object().field("key", alert.key).field("id", alert.id).field("type", alert.type);
  if (!alert.vehicle_id.empty()) json.field("vehicle_id", alert.vehicle_id);
  if (!alert.subject.empty()) json.field("subject", alert.subject);
  json.field("text", line_of(alert, now)).field("happened_at", alert.happened_at);
  json.field("age_s", std::max(now - alert.happened_at, 0ms) / 1s)
      .field("late", is_late(alert, now));
  json.field("latitude", alert.latitude).field("longitude", alert.longitude);
  json.key("details").raw(alert.details).end_object();
}

}  // namespace

std::string plain_text(const Message& message) {
  const std::vector<Alert>& alerts = message.alerts;
  if (alerts.size() == 1) return line_of(alerts.front(), message.composed_at);

  std::string text = fmt::format("{} alerts:", alerts.size());
  for (const auto& [type, count] : count_types(message))
    text += fmt::format(" {} {},", count, type);
  text.pop_back();
  for (std::size_t i = 0; i < std::min(alerts.size(), lines_in_digest); ++i) {
    text += "\n" + line_of(alerts[i], message.composed_at);
  }
  if (alerts.size() > lines_in_digest)
    text += fmt::format("\nand {} more", alerts.size() - lines_in_digest);
  return text;
}

std::string webhook_body(const Message& message) {
  std::string body;
  JsonWriter json(body);
  if (message.alerts.size() == 1) {
    write_alert(json, message.alerts.front(), message.composed_at);
    return body;
  }
  json.begin_object().field("key", message.key).field("type", "digest");
  json.field("text", plain_text(message)).key("alerts").begin_array();
  for (const Alert& alert : message.alerts) write_alert(json, alert, message.composed_at);
  json.end_array().end_object();
  return body;
}

std::string slack_body(const Message& message) {
  // Slack reads links and mentions between angle brackets.
  std::string text;
  for (const char character : plain_text(message)) {
    switch (character) {
      case '&':
        text += "&amp;";
        break;
      case '<':
        text += "&lt;";
        break;
      case '>':
        text += "&gt;";
        break;
      default:
        text += character;
    }
  }
  std::string body;
  JsonWriter(body).begin_object().field("text", text).field("mrkdwn", false).end_object();
  return body;
}

std::string signature(std::string_view secret, std::string_view body, Time now) {
  const std::int64_t seconds = unix_ms(now) / 1'000;
  return fmt::format("t={},v1={}", seconds,
                     hmac_sha256_hex(secret, fmt::format("{}.{}", seconds, body)));
}

}  // namespace waybill::cloud
