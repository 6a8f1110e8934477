#include "cloud/load/lookahead.hpp"

#include <algorithm>

#include "cloud/load/shipped_values.hpp"
#include "cloud/stages/stages.hpp"
#include "shared/runtime/log.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::cloud {
namespace {

using namespace std::chrono_literals;

constexpr Duration long_turn = 200ms;
constexpr Duration awake_for = 5s;
constexpr Duration oldest_wanted = 10s;
constexpr Duration least_rest = 100ms;
/// It rests this many times as long as it works, so that the history keeps most of the machine.
constexpr int rest_per_work = 3;
constexpr std::size_t most_bytes = std::size_t{1} << 20;

/// A shipment with a backlog behind it is history, and latest values have gone ahead of it.
bool is_news(const Consignment& arrival) {
  return arrival.shipment.backlog_bytes == 0 && arrival.provenance.pass == Pass::first &&
         arrival.provenance.received_at > wall_clock() - oldest_wanted;
}

std::vector<Consignment> gather_news(kafka::Consumer& consumer) {
  std::vector<Consignment> news;
  for (std::size_t bytes = 0; bytes < most_bytes;) {
    const auto message = consumer.poll(0ms);
    if (!message) break;
    if (auto arrival = open_consignment(*message); arrival && is_news(*arrival)) {
      bytes += arrival->bytes;
      news.push_back(std::move(*arrival));
    }
  }
  return news;
}

}  // namespace

Lookahead::Lookahead(const Settings& settings)
    : settings_(settings), thread_([this](const std::stop_token& stop) { run(stop); }) {}

Lookahead::Watch::Watch(Lookahead& lookahead) : lookahead_(lookahead) {
  lookahead_.turn_is_long_at_ = boot_clock() + long_turn;
}

Lookahead::Watch::~Watch() {
  lookahead_.turn_is_long_at_ = Duration::max();
}

bool Lookahead::is_wanted() {
  const Duration now = boot_clock();
  if (now > turn_is_long_at_.load()) wanted_until_ = now + awake_for;
  return now < wanted_until_;
}

void Lookahead::run(const std::stop_token& stop) {
  while (pause(least_rest, stop)) {
    try {
      if (is_wanted()) follow(stop);
    } catch (const std::exception& error) {
      log::warn("load: the live view may lag with the history: {}", error.what());
      pause(1s, stop);
    }
  }
}

void Lookahead::follow(const std::stop_token& stop) {
  kafka::Consumer consumer(settings_.kafka, "waybill.load", {topics::raw, topics::live},
                           wall_clock() - oldest_wanted);
  pg::Connection db(settings_.postgres_url);
  // In a deadlock with a turn it gives way, before Postgres would choose between them.
  db.script("SET synchronous_commit = off; SET lock_timeout = '900ms'");
  for (Duration rest = 0ms; is_wanted() && pause(rest, stop);) {
    const Duration began = boot_clock();
    LiveView view;
    add_shipped_values(db, gather_news(consumer), view);
    view.store(db, Pass::first);
    rest = std::max(least_rest, rest_per_work * (boot_clock() - began));
  }
}

}  // namespace waybill::cloud
