#include "edge/sources/poll/poll.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "edge/sources/poll/request.hpp"
#include "edge/sources/poll/workers.hpp"
#include "shared/formats/time_zone.hpp"
#include "shared/model/text.hpp"
#include "shared/runtime/backoff.hpp"
#include "shared/runtime/metrics.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::edge {
namespace {

using namespace std::chrono_literals;

constexpr Duration longest_backoff = 5min;
constexpr Duration longest_retry_after = 24h;
constexpr std::size_t kept_of_error_body = std::size_t{64} << 10;
/// A source's first polls start at most this far apart, rather than in one burst.
constexpr Duration stagger = 100ms;

struct PollSettings {
  std::string source;
  std::shared_ptr<const PollRequests> requests;
  Duration interval;
  std::size_t connections;
};

std::optional<Time> http_date(std::string_view text) {
  const auto written = formats::read_written_time("%a, %d %b %Y %H:%M:%S GMT", text);
  return written ? std::optional(Time(written->clock.time_since_epoch())) : std::nullopt;
}

/// How long the server asks us to stay away. A date counts from its own clock, as ours may be
/// wrong.
Duration retry_after(const net::Fields& headers) {
  const std::string_view asked = net::find_field(headers, "Retry-After").value_or("");
  Duration wait = parse_duration(asked).value_or(0s);
  if (const auto until = http_date(asked)) {
    wait = *until - http_date(net::find_field(headers, "Date").value_or("")).value_or(wall_clock());
  }
  return std::clamp(wait, Duration::zero(), longest_retry_after);
}

/// Each endpoint has its own schedule, and at most one request under way.
class Poller final : public Source {
 public:
  Poller(PollSettings settings, EventLoop& loop, Intake& intake)
      : settings_(std::move(settings)),
        loop_(loop),
        intake_(intake),
        workers_(settings_.connections) {
    const std::vector<Endpoint>& endpoints = settings_.requests->endpoints();
    untried_ = endpoints.size();
    intake_.set_caught_up(false);
    const Duration step =
        std::min(stagger, settings_.interval / static_cast<Duration::rep>(endpoints.size()));
    for (const Endpoint& endpoint : endpoints) {
      const Duration wait = step * static_cast<Duration::rep>(polls_.size());
      schedule(polls_.emplace_back(endpoint, loop, settings_.interval), wait);
    }
  }

 private:
  struct Poll {
    Poll(const Endpoint& target, EventLoop& loop, Duration interval)
        : endpoint(target),
          timer(loop),
          backoff(2 * interval, std::max(2 * interval, longest_backoff)) {}

    const Endpoint& endpoint;
    Timer timer;
    Backoff backoff;
    net::Fields conditions;
    Duration started{};
    bool tried = false;
    bool unauthorised = false;
    std::set<int> errors_told;  ///< The statuses that have a dead letter since the last good reply.
  };

  void schedule(Poll& poll, Duration wait) {
    poll.timer.after(wait, [this, &poll] { start(poll); });
  }

  void start(Poll& poll) {
    poll.started = boot_clock();
    workers_.run([this, &poll, conditions = poll.conditions, alive = std::weak_ptr(alive_)](
                     net::HttpClient& client, const std::stop_token& stop) {
      loop_.post([this, &poll, alive,
                  response = settings_.requests->fetch(client, poll.endpoint, conditions, stop)] {
        if (!alive.expired()) receive(poll, response);
      });
    });
  }

  void receive(Poll& poll, const Result<net::HttpResponse>& response) {
    if (!response) return fail(poll, "failed", response.error().message, 0s);
    const int status = response->status;
    if (status == 401 && !std::exchange(poll.unauthorised, true)) {
      count("failed");
      return start(poll);  // Its token may just have run out, and is read afresh.
    }
    if (status != 304 && status / 100 != 2) {
      const char* advice =
          status / 100 == 3 ? " (a redirect is not followed when headers are set)" : "";
      const std::string why =
          fmt::format("HTTP {}{}: {}", status, advice, quoted(response->body, 200));
      if (status != 429 && poll.errors_told.insert(status).second) {
        reject(poll.endpoint, why, response->body);
      }
      return fail(poll, status == 429 ? "limited" : "failed", why, retry_after(response->headers));
    }

    poll.unauthorised = false;
    poll.errors_told.clear();
    poll.backoff.reset();
    problems_.erase(&poll.endpoint);
    report();
    schedule(poll, std::max<Duration>(poll.started + settings_.interval - boot_clock(), 0s));
    const bool has_news = status != 304 && !response->body.empty();
    count(has_news ? "ok" : "unchanged");
    if (!has_news) return mark_tried(poll);
    poll.conditions = conditions_from(response->headers);
    intake_.take(
        Payload{.bytes = response->body,
                .vehicle_id = poll.endpoint.vehicle,
                .done = [this, &poll, alive = std::weak_ptr(alive_)](const Outcome& outcome) {
                  if (alive.expired()) return;
                  if (outcome.status != Outcome::Status::stored) poll.conditions.clear();
                  mark_tried(poll);
                }});
  }

  /// A withdrawn consent, say, would otherwise show only in the gateway's log.
  void reject(const Endpoint& endpoint, const std::string& why, const std::string& body) {
    formats::Parsed parsed;
    parsed.records.rejects.push_back({.reason = why,
                                      .where = endpoint.label,
                                      .payload = body.substr(0, kept_of_error_body),
                                      .vehicle_id = endpoint.vehicle});
    intake_.take(std::move(parsed), {});
  }

  void fail(Poll& poll, const char* result, const std::string& why, Duration at_least) {
    count(result);
    problems_[&poll.endpoint] = fmt::format("{}: {}", poll.endpoint.label, why);
    report();
    schedule(poll, std::max({poll.backoff.next(random_id()), settings_.interval, at_least}));
    mark_tried(poll);
  }

  void report() {
    std::string problem = problems_.empty() ? "" : problems_.begin()->second;
    if (problems_.size() > 1)
      problem += fmt::format(" (and {} more failing)", problems_.size() - 1);
    intake_.set_problem(std::move(problem));
  }

  void mark_tried(Poll& poll) {
    if (!std::exchange(poll.tried, true) && --untried_ == 0) intake_.set_caught_up(true);
  }

  void count(const char* result) const {
    metrics::Counter("waybill_edge_polls_total", "Polls, by what came of them",
                     {{"source", settings_.source}, {"result", result}})
        .add();
  }

  PollSettings settings_;
  EventLoop& loop_;
  Intake& intake_;
  std::deque<Poll> polls_;
  std::map<const Endpoint*, std::string> problems_;
  std::size_t untried_ = 0;
  /// Callbacks that are already queued when this is destroyed see it expire.
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
  HttpWorkers workers_;  ///< Last, so that its threads end before all that they use.
};

}  // namespace

SourceStarter configure_poll(const Config& table, const SourceSettings& source) {
  const Config connections = table["connections"];
  const PollSettings settings{
      .source = source.name,
      .requests = std::make_shared<const PollRequests>(table, source),
      .interval = table["interval"].duration_or(30s),
      .connections = static_cast<std::size_t>(connections ? connections.integer(1, 512) : 64)};
  const net::HttpClient proof_of_library;  // A missing libcurl is found here, and not on a thread.
  if (settings.interval < 50ms) table["interval"].fail("must be 50ms or more");
  return [settings](Host& host, Intake& intake) -> std::unique_ptr<Source> {
    return std::make_unique<Poller>(settings, host.loop, intake);
  };
}

}  // namespace waybill::edge
