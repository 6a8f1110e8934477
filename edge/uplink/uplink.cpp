#include "edge/uplink/uplink.hpp"

#include <algorithm>

#include "edge/uplink/latest_values.hpp"

namespace waybill::edge {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t smallest_budget = 8 << 10;
constexpr std::uint64_t first_budget = 32 << 10;
constexpr std::uint64_t largest_budget = 512 << 10;
/// Shipments grow while their receipts come within the first, and shrink past the second.
constexpr Duration quick_receipt = 1'500ms;
constexpr Duration slow_receipt = 5s;
/// A poor 2G link. No link is taken to be slower, and an untried one is taken to be this.
constexpr std::uint64_t slowest_bytes_per_second = 2'000;

constexpr Duration least_patience = 2s;
constexpr Duration first_silence = 20s;
constexpr Duration last_silence = 5min;
/// A receipt for an attempt older than these is ignored, which costs only a repeat.
constexpr std::size_t attempts_remembered = 64;

constexpr Duration short_connection = 60s;
constexpr int short_connections_of_a_clash = 3;

Duration time_to_send(std::uint64_t bytes, std::uint64_t bytes_per_second) {
  return Duration(bytes * 1'000 / std::max(bytes_per_second, slowest_bytes_per_second));
}

}  // namespace

Uplink::Uplink(Buffer& buffer, GatewayClock& clock, Link& link, UplinkSettings settings,
               Chance chance)
    : buffer_(buffer),
      clock_(clock),
      link_(link),
      settings_(settings),
      chance_(std::move(chance)),
      patience_(2s, 12s),
      longest_silence_(first_silence),
      budget_(first_budget),
      bytes_per_second_(slowest_bytes_per_second) {}

void Uplink::connected() {
  connected_at_ = clock_.since_boot();
  ++totals_.connections;
  overdue_at_ = give_up_at_ = std::nullopt;
  probing_ = false;
  ship_at_once_ = true;
  latest_through_ = 0;
  next_latest_at_ = {};
  owed_to_backlog_ = 0;
}

void Uplink::disconnected() {
  if (!connected_at_) {
    // A broker that cannot be reached points to the link, and not to a clash.
    short_connections_ = 0;
    return;
  }
  const bool had_worked = last_receipt_at_ >= connected_at_;
  const bool was_short = clock_.since_boot() - *connected_at_ < short_connection;
  short_connections_ = was_short ? short_connections_ + (had_worked ? 1 : 0) : 0;
  if (had_worked && short_connections_ == short_connections_of_a_clash) {
    // A broker drops a client when another connects under the same name, and does not say why.
    buffer_.add_notice(
        "working connections keep being dropped: another gateway may have the same identity, as "
        "after cloning a card, or the link is unstable");
  }
  if (overdue_at_) budget_ = smallest_budget;
  connected_at_.reset();
}

void Uplink::receive(std::string_view message) {
  const Result<wire::Receipt> receipt = wire::decode_receipt(message);
  if (!receipt) return;
  const auto found = std::ranges::find(attempts_, receipt->token, &Attempt::token);
  if (found == attempts_.end()) return;
  const bool is_newest = std::next(found) == attempts_.end();
  const Attempt attempt = std::move(*found);
  attempts_.erase(found);

  const Duration now = clock_.since_boot();
  const bool knew_the_time = clock_.offset().has_value();
  clock_.offer_receipt(receipt->time, attempt.sent_at);
  buffer_.release(attempt.cover);
  ++totals_.receipts;
  last_receipt_at_ = now;
  longest_silence_ = first_silence;
  patience_.reset();
  if (!is_newest && !probing_) return;

  if (attempt.cover.through > 0) adapt(attempt, now - attempt.sent_at);
  if (probing_ || (!knew_the_time && clock_.offset())) ship_at_once_ = !is_drained();
  overdue_at_ = give_up_at_ = std::nullopt;
  probing_ = false;
}

void Uplink::adapt(const Attempt& attempt, Duration round_trip) {
  bytes_per_second_ = attempt.bytes * 1'000 / static_cast<std::uint64_t>(round_trip.count() + 1);
  if (round_trip > slow_receipt) {
    budget_ = std::max(budget_ / 2, smallest_budget);
  } else if (round_trip <= quick_receipt && attempt.filled_budget) {
    budget_ = std::min(budget_ * 2, largest_budget);
  }
}

Duration Uplink::poll() {
  if (!connected_at_) return settings_.heartbeat;
  const Duration now = clock_.since_boot();
  if (give_up_at_ && now >= *give_up_at_) {
    connected_at_.reset();
    longest_silence_ = std::min(longest_silence_ * 2, last_silence);
    link_.reconnect();
    return settings_.heartbeat;
  }
  if (overdue_at_) {
    if (now >= *overdue_at_) time_out();
  } else if (const Duration due = next_shipment_at(); now >= due) {
    // Until the time is known, the receipt for an envelope alone is what brings it.
    Cargo cargo = buffer_.cargo(clock_.offset() ? budget_ : 0);
    ship_at_once_ = cargo.more && clock_.offset();
    if (ship_at_once_) send_latest_values();
    last_shipment_at_ = now;
    ship(std::move(cargo));
  } else if (const Duration beat = last_sent_at_ + settings_.heartbeat; now >= beat) {
    ship(buffer_.cargo(0));
  } else {
    return std::min(due, beat) - now;
  }
  return std::max(std::min(*overdue_at_, *give_up_at_) - now, Duration(0));
}

Duration Uplink::next_shipment_at() const {
  if (ship_at_once_) return {};
  if (is_drained()) return Duration::max();
  if (hurried_ || buffer_.totals().bytes >= largest_budget) return {};
  return last_shipment_at_ + settings_.interval;
}

void Uplink::ship(Cargo cargo) {
  cargo.shipment.token = static_cast<wire::Token>(chance_());
  const std::string message = wire::encode(cargo.shipment);
  const Duration now = clock_.since_boot();
  attempts_.push_back(
      {cargo.shipment.token, std::move(cargo.cover), now, message.size(), cargo.more});
  if (attempts_.size() > attempts_remembered) attempts_.pop_front();

  last_sent_at_ = now;
  overdue_at_ = now + least_patience + patience_.next(chance_()) +
                time_to_send(message.size(), bytes_per_second_ / 2);
  if (!give_up_at_) {
    give_up_at_ = now + longest_silence_ + time_to_send(message.size(), bytes_per_second_ / 8);
  }
  owed_to_backlog_ -= std::min<std::uint64_t>(owed_to_backlog_, message.size());
  ++totals_.shipments;
  totals_.bytes += message.size();
  link_.send(wire::Lane::shipments, message);
}

void Uplink::send_latest_values() {
  const Duration now = clock_.since_boot();
  if (now < next_latest_at_ || owed_to_backlog_ > 0) return;
  next_latest_at_ = now + 1s;
  LatestValues latest;
  latest_through_ =
      buffer_.read_newest(latest_through_, [&](const Batch& batch) { latest.add(batch); });
  const wire::Shipment shipment{.parcels = latest.parcels()};
  if (shipment.parcels.empty()) return;
  const std::string message = wire::encode(shipment);
  // They get a quarter of the link at most, so that the backlog does finish.
  owed_to_backlog_ = 3 * message.size();
  totals_.bytes += message.size();
  link_.send(wire::Lane::latest, message);
}

void Uplink::time_out() {
  ++totals_.timeouts;
  probing_ = true;
  budget_ = smallest_budget;
  latest_through_ = 0;
  ship({.shipment = {.backlog_bytes = buffer_.totals().bytes}});
}

std::optional<Duration> Uplink::since_receipt() const {
  if (!last_receipt_at_) return std::nullopt;
  return clock_.since_boot() - *last_receipt_at_;
}

}  // namespace waybill::edge
