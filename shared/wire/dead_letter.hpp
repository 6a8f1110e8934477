#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "shared/model/result.hpp"
#include "shared/model/stamp.hpp"

namespace waybill::wire {

/// The value of a record on `waybill.dlq`. An empty or zero member is unknown.
struct DeadLetter {
  /// The order is part of the stored format.
  enum class Kind : std::uint8_t {
    reject,   ///< Input that did not parse. `payload` is that input.
    record,   ///< A record that was refused. `payload` is its JSON, and `shipment` holds it.
    parcel,   ///< A parcel that was not opened. `payload` is a shipment of it alone.
    message,  ///< A Kafka record that a stage could not use. `place` is its topic.
  };

  Kind kind = Kind::reject;
  RunId run{};
  RecordNumber number = 0;
  std::string source;
  std::string format;
  std::string vehicle_id;
  std::string reason;
  std::string place;
  std::string payload;
  std::string shipment;
  Time accepted_at{};

  bool operator==(const DeadLetter&) const = default;
};

std::string encode(const DeadLetter& letter);
/// Takes any bytes, and checks that all but `payload` and `shipment` is text.
Result<DeadLetter> decode_dead_letter(std::string_view bytes);

}  // namespace waybill::wire
