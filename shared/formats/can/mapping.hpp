#pragma once

#include <span>
#include <vector>

#include "shared/formats/can/binding.hpp"
#include "shared/runtime/config.hpp"

namespace waybill::formats::can {

/// What to take from a bus.
struct Mapping {
  std::vector<Binding> bindings;
  bool built_in = true;  ///< Whether J1939's FMS signals and OBD-II replies are read as well.
};

/// Reads a mapping file. The result points into `messages`, which it may mark as J1939.
/// Throws ConfigError.
Mapping read_mapping(const Config& file, std::span<Message> messages);

/// Every field, as the extra signal `Message.Signal`.
std::vector<Binding> bind_every_field(std::span<const Message> messages);

}  // namespace waybill::formats::can
