#include "cloud/notify/courier.hpp"

#include <algorithm>

#include "cloud/notify/deliveries.hpp"
#include "cloud/stages/stages.hpp"
#include "shared/model/text.hpp"
#include "shared/net/http_client.hpp"
#include "shared/runtime/backoff.hpp"
#include "shared/runtime/log.hpp"
#include "shared/runtime/metrics.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::cloud {
namespace {

using namespace std::chrono_literals;

constexpr Duration idle_wait = 250ms;
constexpr Duration longest_retry = 5min;

struct Failure {
  std::string error;
  /// The receiver works, and turned down this message; the next need not wait.
  bool is_refusal = false;
  Duration retry_after{0};
};

Failure failure_of(const net::HttpResponse& response) {
  const int status = response.status;
  const auto seconds = parse_number(net::find_field(response.headers, "Retry-After").value_or(""));
  return {.error = fmt::format("HTTP status {}", status),
          .is_refusal = status == 400 || status == 413 || status == 422,
          .retry_after =
              Duration(static_cast<int>(std::clamp(seconds.value_or(0), 0.0, 3'600.0) * 1'000))};
}

Duration retry_wait(std::int64_t failures) {
  Backoff backoff(1s, longest_retry);
  for (std::int64_t i = 1; i < std::min<std::int64_t>(failures, 16); ++i) backoff.next(0);
  return backoff.next(random_id());
}

class Courier {
 public:
  Courier(pg::Connection& db, const Channel& channel, Bell& news, const std::stop_token& stop)
      : channel_(channel), news_(news), stop_(stop), deliveries_(db, channel) {}

  void run() {
    while (!deliveries_.claim()) {
      if (!pause(1s, stop_)) return;
    }
    while (pause(step(), stop_)) {
    }
  }

 private:
  /// Returns how long to wait before the next.
  Duration step() {
    auto due = deliveries_.next_due();
    // While a channel is down, new alerts mostly stay uncomposed, to leave as a digest later.
    if (!due || boot_clock() - composed_at_ > longest_retry) {
      deliveries_.compose();
      composed_at_ = boot_clock();
      due = deliveries_.next_due();
    }
    if (boot_clock() - counted_at_ > 5s) {
      pending_.set(static_cast<double>(deliveries_.count_pending()));
      counted_at_ = boot_clock();
    }
    if (!due) {
      news_.wait(idle_wait, stop_);
      return 0ms;
    }

    if (const auto failure = send(due->message)) {
      return stop_.stop_requested() ? 0ms : record(*failure, *due);
    }
    deliveries_.mark_sent(due->message);
    sent_.add(static_cast<double>(due->message.alerts.size()));
    for (const Alert& alert : due->message.alerts) {
      delay_.observe(std::chrono::duration<double>(wall_clock() - alert.raised_at).count());
    }
    if (std::exchange(is_down_, false)) {
      log::info("channel {} works again", channel_.name);
      deliveries_.make_all_due();
    }
    backoff_.reset();
    return 0ms;
  }

  std::optional<Failure> send(const Message& message) {
    if (channel_.kind == ChannelKind::log) {
      log::warn("alert: {}", plain_text(message));
      return std::nullopt;
    }
    const bool is_slack = channel_.kind == ChannelKind::slack;
    const std::string body = is_slack ? slack_body(message) : webhook_body(message);
    net::HttpCall call{
        .method = "POST",
        .url = channel_.url,
        .headers = {{"Content-Type", "application/json"}, {"Idempotency-Key", message.key}},
        .body = body,
        .timeout = channel_.timeout,
        .ca = channel_.ca,
        .stop = stop_};
    if (!is_slack) {
      call.headers.emplace_back("Waybill-Signature",
                                signature(channel_.secret, body, wall_clock()));
    }
    const auto response = http_.send(call);
    if (!response) return Failure{response.error().message};
    if (response->status / 100 != 2) return failure_of(*response);
    return std::nullopt;
  }

  Duration record(const Failure& failure, const Deliveries::Due& due) {
    failures_.add();
    const Duration wait = std::max(retry_wait(due.attempts + 1), failure.retry_after);
    if (!deliveries_.retry_later(due.message, failure.error, wait)) {
      given_up_.add(static_cast<double>(due.message.alerts.size()));
      log::error("channel {} gave up on message {}: {}", channel_.name, due.message.key,
                 failure.error);
    } else if (due.attempts == 0) {
      log::warn("channel {}: {}; it will be tried again", channel_.name, failure.error);
    }
    if (failure.is_refusal) return 0ms;
    is_down_ = true;
    return std::max(backoff_.next(random_id()), failure.retry_after);
  }

  metrics::Counter alerts_counter(const char* outcome) const {
    return {"waybill_notify_alerts_total",
            "Alerts that have left the outbox, by channel and outcome",
            {{"channel", channel_.name}, {"outcome", outcome}}};
  }

  const Channel& channel_;
  Bell& news_;
  std::stop_token stop_;
  Deliveries deliveries_;
  net::HttpClient http_;
  Backoff backoff_{250ms, 30s};
  bool is_down_ = false;
  Duration composed_at_{0};
  Duration counted_at_{0};

  metrics::Counter sent_ = alerts_counter("sent");
  metrics::Counter given_up_ = alerts_counter("failed");
  metrics::Counter failures_{
      "waybill_notify_failed_attempts_total", "Attempts that failed", {{"channel", channel_.name}}};
  metrics::Delays delay_{"waybill_notify_delay_seconds",
                         "From when an alert could be known to its delivery",
                         {{"channel", channel_.name}}};
  metrics::Gauge pending_{
      "waybill_notify_pending_alerts", "Alerts that wait to be sent", {{"channel", channel_.name}}};
};

}  // namespace

void deliver(pg::Connection& db, const Channel& channel, Bell& news, const std::stop_token& stop) {
  Courier(db, channel, news, stop).run();
}

}  // namespace waybill::cloud
