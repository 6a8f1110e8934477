#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "shared/model/records.hpp"

namespace waybill::wire {

/// The value of a record on `waybill.transit`: transit records of one source. Unlike a parcel it is
/// plain FlatBuffers, for users' own consumers. Of a stamp, only `accepted_at` travels in it.
struct Transit {
  std::string source;
  Records records;  ///< No readings and no rejects.
};

/// The transit records among `records`, in as many values of a few megabytes as they need.
std::vector<std::string> encode_transit(std::string_view source, const Records& records);

/// Takes any bytes, and checks every rule that the record types state.
Result<Transit> decode_transit(std::string_view bytes);

}  // namespace waybill::wire
