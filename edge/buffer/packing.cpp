#include "edge/buffer/packing.hpp"

#include <algorithm>
#include <limits>

#include "edge/buffer/tables.hpp"
#include "edge/clock/gateway_clock.hpp"

namespace waybill::edge {
namespace {

using namespace std::chrono_literals;

/// Correcting a parcel's times may make it a little larger.
constexpr std::size_t largest_body = wire::max_parcel_bytes - (std::size_t{256} << 10);
constexpr std::size_t kept_of_huge_reject = std::size_t{1} << 20;
/// Above this weight a second, hard compression would take a noticeable share of a processor.
constexpr std::uint64_t trickle_weight = std::uint64_t{16} << 10;

StoredParcel labelled(wire::Parcel parcel, Label label) {
  if (parcel.count > 0) label.first = parcel.first;
  label.count = parcel.count;
  label.version = parcel.version;
  label.bytes = parcel.body.size();
  label.body_checksum = checksum(parcel.body);
  return {label, std::move(parcel.body)};
}

/// Moves a part of the batch into a new one: its raw copies, or else its later half.
Batch split(Batch& batch) {
  Batch rest{.source = batch.source, .format = batch.format};
  if (!batch.raw_copies.empty()) {
    const auto staying = static_cast<std::ptrdiff_t>(
        batch.records.empty() ? batch.raw_copies.size() / 2 : std::size_t{0});
    rest.raw_copies.assign(std::make_move_iterator(batch.raw_copies.begin() + staying),
                           std::make_move_iterator(batch.raw_copies.end()));
    batch.raw_copies.erase(batch.raw_copies.begin() + staying, batch.raw_copies.end());
    return rest;
  }
  RecordNumber first = std::numeric_limits<RecordNumber>::max();
  batch.records.for_each([&](const auto& record) { first = std::min(first, record.stamp.number); });
  rest.records = batch.records.split_off(first + batch.records.size() / 2);
  return rest;
}

/// Makes a lone record that no parcel can hold into a reject that one can.
void cut_down(Records& records, const std::string& why) {
  Reject reject;
  if (records.rejects.empty()) {
    records.for_each([&](const auto& record) { reject.stamp = record.stamp; });
    reject.reason = "the record cannot be shipped: " + why;
  } else {
    reject = std::move(records.rejects.front());
    if (reject.payload.size() <= kept_of_huge_reject) throw std::logic_error(why);
    reject.reason += " (only the first MiB of the payload is kept)";
    reject.payload.resize(kept_of_huge_reject);
  }
  records.clear();
  records.rejects.push_back(std::move(reject));
}

/// Packs the batch as one parcel and moves `like.first` on past it, or says why it cannot.
std::optional<Error> pack_whole(Packed& packed, const Batch& batch, Label& like,
                                wire::Effort effort) {
  Result<wire::Parcel> parcel = wire::pack(like.run, batch, effort);
  if (!parcel) return parcel.error();
  if (parcel->body.size() > largest_body) return Error{"it is too large"};
  Label label = like;
  label.raw_copies = static_cast<std::uint32_t>(batch.raw_copies.size());
  label.weight = weight_of(batch);
  like.first += parcel->count;
  packed.parcels.push_back(labelled(std::move(*parcel), label));
  return std::nullopt;
}

/// The parts are moved out of the batch and back, since a copy would double a large payload.
void pack_in_parts(Packed& packed, Batch& batch, Label& like, wire::Effort effort) {
  const std::optional<Error> error = pack_whole(packed, batch, like, effort);
  if (!error) return;
  if (batch.records.size() + batch.raw_copies.size() > 1) {
    Batch rest = split(batch);
    pack_in_parts(packed, batch, like, effort);
    pack_in_parts(packed, rest, like, effort);
    batch.append(std::move(rest));
  } else if (batch.records.empty()) {
    packed.raw_copies_left_out += batch.raw_copies.size();
  } else {
    cut_down(batch.records, error->message);
    pack_in_parts(packed, batch, like, effort);
  }
}

}  // namespace

void correct_times(Batch& batch, const Run& run) {
  if (run.clock_offset) correct_measurement_times(batch.records, *run.clock_offset);
  batch.records.for_each(
      [&](auto& record) { record.stamp.accepted_at = run.true_time(record.stamp.accepted_at); });
  for (RawCopy& copy : batch.raw_copies) copy.accepted_at = run.true_time(copy.accepted_at);
}

std::uint64_t weight_of(const Batch& batch) {
  std::uint64_t weight = batch.records.size() * std::uint64_t{200};
  for (const Reading& reading : batch.records.readings) weight += reading.extra.size() * 64;
  for (const Reject& reject : batch.records.rejects) weight += reject.payload.size();
  for (const RawCopy& copy : batch.raw_copies) weight += 64 + copy.payload.size();
  return weight;
}

wire::Effort effort_for(const Batch& batch, Duration span) {
  const auto seconds = static_cast<std::uint64_t>(span / 1s) + 1;
  return weight_of(batch) / seconds <= trickle_weight ? wire::Effort::small : wire::Effort::fast;
}

Packed pack_all(Batch& batch, Label like, wire::Effort effort) {
  Packed packed;
  pack_in_parts(packed, batch, like, effort);
  return packed;
}

bool can_merge(const Label& earlier, const Label& later, std::uint64_t weight) {
  return earlier.is_small() && later.is_small() && weight < merged_weight &&
         earlier.retention == later.retention &&
         counts_from_boot(earlier.from) == counts_from_boot(later.from) &&
         // `first` of a parcel with no records is the next number, so a gap shows here too.
         earlier.first + earlier.count == later.first;
}

Result<std::vector<StoredParcel>> merge(std::span<const StoredParcel> parcels, const Run& run,
                                        Times times) {
  Label label = parcels.front().label;
  std::optional<Batch> merged;
  for (const StoredParcel& stored : parcels) {
    Result<Batch> batch = wire::unpack(to_parcel(stored));
    if (!batch) return batch.error();
    if (!merged) {
      merged = std::move(*batch);
    } else if (merged->format == batch->format) {
      merged->append(std::move(*batch));
    } else {
      return Error{"the parcels differ in format"};
    }
    label.from = std::min(label.from, stored.label.from);
    label.to = std::max(label.to, stored.label.to);
  }
  if (times == Times::corrected && counts_from_boot(label.from)) correct_times(*merged, run);
  return pack_all(*merged, label, effort_for(*merged, label.to - label.from)).parcels;
}

wire::Parcel to_parcel(StoredParcel stored) {
  const Label& label = stored.label;
  return {label.run, label.count > 0 ? label.first : 0, label.count, label.version,
          std::move(stored.body)};
}

StoredParcel strip_raw_copies(StoredParcel stored) {
  Label label = stored.label;
  label.raw_copies = 0;
  return labelled(wire::without_raw_copies(to_parcel(std::move(stored))), label);
}

}  // namespace waybill::edge
