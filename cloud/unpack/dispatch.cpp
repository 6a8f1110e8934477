#include "cloud/unpack/dispatch.hpp"

#include "shared/wire/transit.hpp"

namespace waybill::cloud {
namespace {

// Of a record. One that has reached the first size gains little from waiting for more.
constexpr std::size_t ample_bytes = std::size_t{8} << 10;
constexpr std::size_t most_bytes = std::size_t{256} << 10;
constexpr std::size_t most_held_bytes = std::size_t{16} << 20;

std::size_t rough_size(const Reading& reading) {
  std::size_t bytes = sizeof(Signals);
  for (const Extra& extra : reading.extra) {
    const auto* text = std::get_if<std::string>(&extra.value);
    bytes += sizeof(Extra) + extra.name.size() + (text != nullptr ? text->size() : 0);
  }
  return bytes;
}

}  // namespace

bool Dispatch::Pending::can_take(const Held& held) const {
  const Duration after = held.provenance.received_at - first->provenance.received_at;
  return after >= Duration::zero() && after <= wire::most_received_after &&
         held.provenance.pass == first->provenance.pass &&
         held.provenance.gateway == first->provenance.gateway && held.source == first->source;
}

void Dispatch::add(Batch batch, const Provenance& provenance) {
  kafka::Headers headers = to_headers(provenance);
  for (const std::string& message : wire::encode_transit(batch.source, batch.records)) {
    publish_({topics::transit, batch.source, message, headers});
  }
  if (batch.records.readings.empty()) return;

  const Held& held = held_.emplace_back(Held{
      provenance, std::move(headers), std::move(batch.source), std::move(batch.records.readings)});
  for (std::span<const Reading> rest = held.readings; !rest.empty();) {
    const std::string& vehicle = rest.front().vehicle_id;
    const auto [place, is_new] = places_.try_emplace(vehicle, pending_.size());
    Pending& pending = is_new ? pending_.emplace_back() : pending_[place->second];
    if (!pending.stretches.empty() && !pending.can_take(held)) publish(pending);
    if (pending.stretches.empty()) {
      pending.first = &held;
      ++waiting_;
    }

    std::size_t count = 0;
    do {
      const std::size_t bytes = rough_size(rest[count++]);
      pending.bytes += bytes;
      held_bytes_ += bytes;
    } while (count < rest.size() && pending.bytes < most_bytes &&
             rest[count].vehicle_id == vehicle);
    pending.stretches.push_back(
        {rest.first(count), provenance.received_at - pending.first->provenance.received_at});
    if (pending.bytes >= ample_bytes) publish(pending);
    rest = rest.subspan(count);
  }
  if (waiting_ == 0 || held_bytes_ >= most_held_bytes) flush();
}

void Dispatch::flush() {
  for (Pending& pending : pending_) {
    if (!pending.stretches.empty()) publish(pending);
  }
  pending_.clear();
  places_.clear();
  held_.clear();
  held_bytes_ = 0;
}

void Dispatch::publish(Pending& pending) {
  publish_({topics::telemetry, pending.stretches.front().readings.front().vehicle_id,
            wire::encode_telemetry(pending.first->source, pending.stretches),
            pending.first->headers});
  pending.stretches.clear();
  pending.bytes = 0;
  --waiting_;
}

}  // namespace waybill::cloud
