#pragma once

#include <cstdint>
#include <vector>

#include "shared/formats/can/binding.hpp"

namespace waybill::formats::can::j1939 {

/// The bits of an id that hold its PGN: neither priority, destination nor source address.
constexpr std::uint32_t pgn_mask(std::uint32_t id) {
  const bool has_destination = (id >> 16 & 0xFF) < 0xF0;
  return has_destination ? 0x03FF'0000 : 0x03FF'FF00;
}

/// Whether a raw value is in the ranges that J1939 keeps for errors and "not available".
bool is_reserved(const Field& field, std::int64_t raw);

/// The parameters of the FMS standard that are in the catalogue.
std::vector<Binding> fms_bindings();

}  // namespace waybill::formats::can::j1939
