#include "shared/formats/can/obd.hpp"

#include <algorithm>

namespace waybill::formats::can::obd {

Signals read_reply(const Frame& frame) {
  constexpr std::uint8_t mode_01_reply = 0x41;
  Signals signals;
  const std::size_t length = frame.data[0];  // Over 7, it is part of a longer message.
  if (length > 7 || length >= frame.size || frame.data[1] != mode_01_reply) return signals;
  for (std::size_t at = 2; at < length;) {
    const auto* pid = std::ranges::find(pids, frame.data[at], &Pid::number);
    if (pid == pids.end() || at + pid->bytes > length) break;
    double raw = 0;
    for (const std::uint8_t byte : std::span(frame.data).subspan(at + 1, pid->bytes)) {
      raw = raw * 256 + byte;
    }
    signals.set(pid->signal, raw * pid->factor + pid->offset);
    at += 1 + pid->bytes;
  }
  return signals;
}

Frame request(std::uint8_t pid, Addressing addressing) {
  const bool extended = addressing == Addressing::extended;
  return {.id = extended ? 0x18DB'33F1U : 0x7DFU,
          .extended = extended,
          .size = 8,
          .data = {2, 0x01, pid, 0x55, 0x55, 0x55, 0x55, 0x55}};
}

}  // namespace waybill::formats::can::obd
