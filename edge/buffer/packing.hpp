#pragma once

#include <span>
#include <vector>

#include "edge/buffer/run.hpp"
#include "shared/wire/parcel.hpp"

namespace waybill::edge {

/// Small parcels merge until they weigh this much: a few thousand readings.
inline constexpr std::uint64_t merged_weight = std::uint64_t{1} << 20;

/// About how many bytes of memory a batch takes.
std::uint64_t weight_of(const Batch& batch);

/// The effort that a batch is worth, if it took `span` to come in and no sender waits for it.
wire::Effort effort_for(const Batch& batch, Duration span);

struct Packed {
  std::vector<StoredParcel> parcels;  ///< In the order of their numbers, and with no position yet.
  std::uint64_t raw_copies_left_out = 0;  ///< Each too large to ship, even alone.
};

/// Packs a stamped batch into as many parcels as the limits of a parcel call for. Their labels take
/// their run, first number, retention and times from `like`. The batch is left fit to be
/// packed again, though a record that no parcel can hold is a reject from then on.
Packed pack_all(Batch& batch, Label like, wire::Effort effort);

/// Whether `later`, the next parcel of its run, may join a group that weighs `weight` so far.
bool can_merge(const Label& earlier, const Label& later, std::uint64_t weight);

/// Makes the stamps that count from boot into true times, or unknown if that boot never learned it.
void correct_times(Batch& batch, const Run& run);

enum class Times { as_stamped, corrected };

/// Consecutive parcels of a run, packed again as one. Fails if one cannot be unpacked.
Result<std::vector<StoredParcel>> merge(std::span<const StoredParcel> parcels, const Run& run,
                                        Times times);

wire::Parcel to_parcel(StoredParcel stored);
/// The same parcel, less its raw copies.
StoredParcel strip_raw_copies(StoredParcel stored);

}  // namespace waybill::edge
