#include "edge/clock/gateway_clock.hpp"

#include <algorithm>
#include <array>

#include "shared/runtime/log.hpp"

namespace waybill::edge {
namespace {

using namespace std::chrono_literals;

/// After this long without a word from the better authority, a lesser one may correct the drift.
constexpr Duration authority_lasts = 6h;
/// A receipt that took longer says too little to set the clock, and moves it no more than it must.
constexpr Duration slowest_receipt = 15s;

}  // namespace

GatewayClock::GatewayClock(const MachineClock& machine)
    : machine_(machine), last_system_offset_(system_offset()) {
  observe();
}

std::string_view GatewayClock::authority() const {
  constexpr std::array<std::string_view, 5> names{"unknown", "set by hand", "gnss", "receipt",
                                                  "system"};
  return names.at(static_cast<std::size_t>(authority_));
}

void GatewayClock::trust_system(bool trust) {
  trust_system_ = trust;
  observe();
}

void GatewayClock::observe() {
  const Duration offset = system_offset();
  const bool stepped = std::chrono::abs(offset - last_system_offset_) > 5s;
  last_system_offset_ = offset;
  if (trust_system_ || machine_.synchronised()) {
    offer(Authority::system, offset, 100ms);
  } else if (stepped && authority_ <= Authority::set_by_hand) {
    offer(Authority::set_by_hand, offset, 0ms);
  }
}

void GatewayClock::offer_gnss(Time time) {
  // A sentence comes up to a second or two after the instant that it names.
  offer(Authority::gnss, time.time_since_epoch() - since_boot(), 2s);
}

void GatewayClock::offer_receipt(Time time, Duration asked) {
  const Duration least = time.time_since_epoch() - since_boot();
  const Duration most = time.time_since_epoch() - asked;
  const auto agrees = [&](Duration offset) { return offset >= least - 1s && offset <= most + 1s; };
  if (offset_ && agrees(*offset_)) {
    offer(Authority::receipt, *offset_, 0ms);
  } else if (const Duration system = system_offset(); agrees(system)) {
    offer(Authority::receipt, system, 0ms);
  } else if (most - least <= slowest_receipt) {
    offer(Authority::receipt, least + (most - least) / 2, 0ms);
  } else if (offset_) {
    offer(Authority::receipt, std::clamp(*offset_, least, most), 0ms);
  }
}

Duration GatewayClock::system_offset() const {
  return machine_.wall().time_since_epoch() - since_boot();
}

void GatewayClock::offer(Authority authority, Duration offset, Duration tolerance) {
  const Duration now = since_boot();
  const Time time(now + offset);
  if (counts_from_boot(time) || !is_printable(time)) return;
  if (time < earliest_present && authority != Authority::receipt) return;
  if (authority < authority_ && now - confirmed_at_ < authority_lasts) return;
  authority_ = authority;
  confirmed_at_ = now;
  if (!offset_) {
    log::info("the time is {} ({})", format_time(time), this->authority());
  } else if (const Duration step = offset - *offset_; std::chrono::abs(step) <= tolerance) {
    return;
  } else if (std::chrono::abs(step) > 5s) {
    log::warn("the clock steps by {} s to {} ({})", step / 1s, format_time(time),
              this->authority());
  }
  offset_ = offset;
}

void correct_measurement_times(Records& records, Duration offset) {
  records.for_each([offset](auto& record) {
    if constexpr (requires { record.gateway_timed; }) {
      if (record.gateway_timed && counts_from_boot(record.measured_at)) {
        record.measured_at += offset;
      }
    }
  });
}

}  // namespace waybill::edge
