#pragma once

#include <span>
#include <vector>

#include "parcel_generated.h"
#include "shared/model/reading.hpp"

// The readings of a parcel, as columns. For parcel.cpp alone.
namespace waybill::wire {

/// Fails if their extra signals pass a parcel's limits.
Result<flatbuffers::Offset<fb::ReadingColumns>> put_readings(
    flatbuffers::FlatBufferBuilder& builder, std::span<const Reading> readings);

/// Precondition: the caller has checked their count, which a few bytes can make any number.
Result<std::vector<Reading>> get_readings(const fb::ReadingColumns& table);

}  // namespace waybill::wire
