#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "shared/model/records.hpp"

// The transit records of a parcel, as columns. For parcel.cpp alone.
namespace waybill::wire {

/// Empty if there are none. Fails if their alerts have more parts than a parcel may hold.
Result<std::string> put_transit_columns(const Records& records);

/// Takes any bytes, and checks every rule that the record types state.
std::optional<Error> get_transit_columns(std::string_view bytes, std::size_t most_records,
                                         Records& records);

}  // namespace waybill::wire
