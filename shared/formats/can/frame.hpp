#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace waybill::formats::can {

inline constexpr std::uint32_t max_standard_id = 0x7FF;
inline constexpr std::uint32_t max_extended_id = 0x1FFF'FFFF;
inline constexpr std::size_t max_frame_bytes = 64;

/// A data frame, classic or FD, from a socket or a log.
struct Frame {
  std::string_view interface;
  std::uint32_t id = 0;
  bool extended = false;
  std::uint8_t size = 0;
  /// The spare bytes let a signal anywhere in the frame be loaded as one word.
  std::array<std::uint8_t, max_frame_bytes + 8> data{};
};

/// Passes the frames whose id matches in the bits of the mask.
struct Filter {
  std::uint32_t id = 0;
  std::uint32_t mask = 0;
  bool extended = false;

  bool operator==(const Filter&) const = default;
};

}  // namespace waybill::formats::can
