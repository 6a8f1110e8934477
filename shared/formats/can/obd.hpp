#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "shared/formats/can/frame.hpp"
#include "shared/model/signals.hpp"

/// OBD-II mode 01 on CAN: SAE J1979 over ISO 15765-4.
namespace waybill::formats::can::obd {

struct Pid {
  std::uint8_t number;
  Signal signal;
  std::size_t bytes;
  double factor;
  double offset = 0;
};

inline constexpr Pid speed{0x0D, Signal::speed_kph, 1, 1};
inline constexpr Pid engine_speed{0x0C, Signal::engine_rpm, 2, 0.25};
inline constexpr auto pids = std::to_array<Pid>({
    speed,
    engine_speed,
    {0x05, Signal::coolant_c, 1, 1, -40},
    {0x2F, Signal::fuel_pct, 1, 100.0 / 255},
    {0x46, Signal::outside_c, 1, 1, -40},
    {0x5B, Signal::battery_pct, 1, 100.0 / 255},
    {0xA6, Signal::odometer_km, 4, 0.1},
});

inline constexpr std::array<Filter, 2> reply_filters{{
    {0x7E8, 0x7F8, false},
    {0x18DA'F100, 0x1FFF'FF00, true},
}};

inline bool is_reply(const Frame& frame) {
  const Filter& filter = reply_filters[frame.extended ? 1 : 0];
  return (frame.id & filter.mask) == filter.id;
}

/// The known values in a reply of one frame, which may answer for several PIDs.
/// Precondition: `is_reply(frame)`.
Signals read_reply(const Frame& frame);

enum class Addressing { standard, extended };

/// Asks every controller for one PID.
Frame request(std::uint8_t pid, Addressing addressing);

}  // namespace waybill::formats::can::obd
