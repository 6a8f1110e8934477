#pragma once

#include <cstdint>

#include "shared/model/records.hpp"
#include "shared/wire/envelope.hpp"

namespace waybill::wire {

/// The version of the parcel body that this build writes. It reads this and every earlier one.
inline constexpr std::uint16_t parcel_version = 1;

// Limits on one parcel, which bound the memory that unpacking it can take.
inline constexpr std::size_t max_parcel_records = 200'000;
inline constexpr std::size_t max_parcel_extras = 1'000'000;
inline constexpr std::size_t max_unpacked_bytes = std::size_t{160} << 20;

enum class Effort {
  fast,   ///< For the path that answers a sender.
  small,  ///< For merging a backlog, where the link costs more than the processor.
};

/// Packs a batch whose records are numbered consecutively, in any order. Fails if it passes one of
/// the limits above, or `max_parcel_bytes`: split it and try again. Safe on any thread.
Result<Parcel> pack(RunId run, const Batch& batch, Effort effort = Effort::fast);

enum class RawCopies { keep, skip };

/// Takes any bytes, and checks every rule that the record types state. Readings come back grouped
/// by vehicle, each vehicle's in their first order. Skipped raw copies are not even decompressed.
Result<Batch> unpack(const Parcel& parcel, RawCopies raw_copies = RawCopies::keep);

/// The same parcel less its raw copies, at the cost of a copy. Any other body comes back unchanged.
Parcel without_raw_copies(const Parcel& parcel);

}  // namespace waybill::wire
