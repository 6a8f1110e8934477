#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "shared/formats/can/message.hpp"
#include "shared/formats/units.hpp"
#include "shared/model/signals.hpp"

namespace waybill::formats::can {

/// The suppliers of a signal on one bus, best first.
enum class Supplier : std::uint8_t { mapping, j1939, obd, gnss_module };

/// The lower the better. `choice` orders one supplier's ways to give a signal, and the lowest
/// byte is left for the sender's address, so that two controllers never take turns.
constexpr std::uint32_t rank_of(Supplier supplier, std::size_t choice = 0) {
  return static_cast<std::uint32_t>(supplier) << 24 | static_cast<std::uint32_t>(choice) << 8;
}

/// A field of a message. Both must outlive it.
struct FieldRef {
  const Message* message = nullptr;
  const Field* field = nullptr;
};

/// A field that says whether another can be trusted.
struct Validity {
  FieldRef from;
  std::vector<std::int64_t> valid;  ///< Raw values. If there are none, all but zero.
};

/// Ties a field to a signal of the catalogue, or to one outside it.
struct Binding {
  FieldRef from;
  std::uint32_t rank = 0;
  std::optional<Signal> signal;
  std::string extra;  ///< The name, if there is no `signal`.
  Conversion conversion;
  std::string interface;                  ///< Empty for any.
  std::vector<std::int64_t> missing;      ///< Raw values that mean "not available".
  std::map<std::int64_t, double> values;  ///< If not empty, what each raw value stands for.
  std::optional<Validity> validity;
  bool labelled = false;  ///< A value that is in the value table is given as its text.
};

}  // namespace waybill::formats::can
