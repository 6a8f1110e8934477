#include "shared/formats/can/j1939.hpp"

#include <algorithm>

namespace waybill::formats::can::j1939 {
namespace {

struct Parameter {
  Signal signal;
  const char* group;
  std::uint32_t pgn;
  unsigned first_byte;
  unsigned bytes;
  double factor;
  double offset = 0;
};

/// Of two that give one signal, the earlier is preferred.
constexpr auto parameters = std::to_array<Parameter>({
    {Signal::speed_kph, "CCVS1", 65265, 1, 2, 1.0 / 256},       // SPN 84, from the wheels
    {Signal::speed_kph, "TCO1", 65132, 6, 2, 1.0 / 256},        // SPN 1624, from the tachograph
    {Signal::engine_rpm, "EEC1", 61444, 3, 2, 0.125},           // SPN 190
    {Signal::fuel_pct, "DD1", 65276, 1, 1, 0.4},                // SPN 96
    {Signal::coolant_c, "ET1", 65262, 0, 1, 1, -40},            // SPN 110
    {Signal::odometer_km, "VDHR", 65217, 0, 4, 0.005},          // SPN 917
    {Signal::odometer_km, "VD", 65248, 4, 4, 0.125},            // SPN 245
    {Signal::outside_c, "AMB", 65269, 3, 2, 1.0 / 32, -273.0},  // SPN 171
});

Message message_of(const Parameter& parameter) {
  const Field field{.name = std::string(info(parameter.signal).name),
                    .first_bit = parameter.first_byte * 8,
                    .bits = parameter.bytes * 8,
                    .scaling = Scaling(parameter.factor, parameter.offset)};
  Message message{.name = parameter.group, .id = parameter.pgn << 8, .size = 8};
  message.extended = message.j1939 = true;
  message.fields.push_back(field);
  return message;
}

}  // namespace

bool is_reserved(const Field& field, std::int64_t raw) {
  if (field.encoding != Encoding::unsigned_integer || field.bits == 1) return false;
  const auto value = static_cast<std::uint64_t>(raw);
  if (field.bits >= 8 && field.bits % 4 == 0) return value >> (field.bits - 8) > 0xFA;
  const std::uint64_t all_ones = (std::uint64_t{1} << field.bits) - 1;
  return value == all_ones || (field.bits % 2 == 0 && value == all_ones - 1);
}

std::vector<Binding> fms_bindings() {
  static const auto messages = [] {
    std::array<Message, parameters.size()> all;
    std::ranges::transform(parameters, all.begin(), message_of);
    return all;
  }();
  std::vector<Binding> bindings(parameters.size());
  for (std::size_t i = 0; i < bindings.size(); ++i) {
    bindings[i].from = {&messages[i], &messages[i].fields.front()};
    bindings[i].signal = parameters[i].signal;
    bindings[i].rank = rank_of(Supplier::j1939, i);
  }
  return bindings;
}

}  // namespace waybill::formats::can::j1939
