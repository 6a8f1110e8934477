#include "shared/wire/parcel.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "parcel_generated.h"
#include "raw_copies_generated.h"
#include "shared/model/text.hpp"
#include "shared/wire/compression.hpp"
#include "shared/wire/reading_columns.hpp"
#include "shared/wire/transit_columns.hpp"

namespace waybill::wire {
namespace {

using Builder = flatbuffers::FlatBufferBuilder;

const char* const wrong_numbers =
    "the parcel's records do not have the numbers that its envelope states";

/// A raw copy of this size is compressed from where it lies, so that it is in memory only once.
constexpr std::size_t too_large_to_copy = std::size_t{4} << 20;

/// Bytes that a builder has left room for, in pages that it never touches.
struct Inset {
  std::string_view bytes;
  std::size_t from_end = 0;  ///< Where they start.
};

std::optional<Error> append_checked(std::string& body, const Builder& finished, Effort effort,
                                    std::optional<Inset> inset = {}) {
  if (finished.GetSize() > max_unpacked_bytes) {
    return Error{fmt::format("it takes over {} MB before compression", max_unpacked_bytes >> 20)};
  }
  const std::string_view all = view_of(finished);
  if (inset) {
    const std::size_t at = all.size() - inset->from_end;
    append_frame_of(body, {all.substr(0, at), inset->bytes, all.substr(at + inset->bytes.size())},
                    effort);
  } else {
    append_frame(body, all, effort);
  }
  if (body.size() > max_parcel_bytes) {
    return Error{fmt::format("it takes over {} MB when compressed", max_parcel_bytes >> 20)};
  }
  return std::nullopt;
}

std::optional<Error> append_cargo(std::string& body, const Batch& batch, Effort effort) {
  Builder builder(1024 + batch.records.size() * 16);
  flatbuffers::Offset<fb::ReadingColumns> readings;
  if (!batch.records.readings.empty()) {
    const auto put = put_readings(builder, batch.records.readings);
    if (!put) return put.error();
    readings = *put;
  }
  const auto rejects = put_each(builder, batch.records.rejects, [&](const Reject& reject) {
    const auto reason = put_text(builder, reject.reason);
    const auto where = put_text(builder, reject.where);
    const auto payload = put_bytes(builder, reject.payload);
    return fb::CreateReject(builder, reject.stamp.number, unix_ms(reject.stamp.accepted_at), reason,
                            where, payload, put_text(builder, reject.vehicle_id));
  });
  const Result<std::string> columns = put_transit_columns(batch.records);
  if (!columns) return columns.error();
  const auto transit = columns->empty() ? 0 : put_bytes(builder, *columns);
  const auto format = builder.CreateString(batch.format);
  const auto source = batch.source == batch.format ? format : builder.CreateString(batch.source);
  fb::FinishCargoBuffer(builder,
                        fb::CreateCargo(builder, source, format, readings, rejects, transit));
  return append_checked(body, builder, effort);
}

std::optional<Error> append_raw_copies(std::string& body, const std::vector<RawCopy>& copies,
                                       Effort effort) {
  std::size_t size = 256;
  for (const RawCopy& copy : copies) size += copy.payload.size() + copy.vehicle_id.size() + 48;
  Builder builder(size);
  std::optional<Inset> inset;
  const auto put_payload = [&](std::string_view bytes) {
    if (inset || bytes.size() < too_large_to_copy) return put_bytes(builder, bytes);
    std::uint8_t* room = nullptr;
    const auto vector = builder.CreateUninitializedVector(bytes.size(), &room);
    inset = {bytes, builder.GetSize() - sizeof(flatbuffers::uoffset_t)};  // After the length.
    return vector;
  };
  const auto list = put_each(builder, copies, [&](const RawCopy& copy) {
    const auto payload = put_payload(copy.payload);
    return fb::CreateRawCopy(builder, unix_ms(copy.accepted_at), put_text(builder, copy.vehicle_id),
                             payload);
  });
  fb::FinishRawCopiesBuffer(builder, fb::CreateRawCopies(builder, list));
  return append_checked(body, builder, effort, inset);
}

/// Makes no more records of a kind than `stated`, the count that the envelope and the ledger show.
Result<Batch> read_cargo(std::string_view frame, std::size_t stated) {
  const auto bytes = decompress(frame, max_unpacked_bytes);
  if (!bytes) return bytes.error();
  const auto* cargo = bytes->root<fb::Cargo>(fb::CargoIdentifier());
  if (cargo == nullptr) return Error{"the parcel is damaged: it holds no cargo"};
  if (size_of(cargo->rejects()) > stated ||
      (cargo->readings() != nullptr && cargo->readings()->count() > stated)) {
    return Error{wrong_numbers};
  }
  Copier copy(bytes->size());
  Batch batch{.source = copy(cargo->source()), .format = copy(cargo->format())};
  if (!is_name(batch.source) || !is_text(batch.format)) {
    return Error{"the parcel does not name its source and format"};
  }
  if (cargo->readings() != nullptr) {
    auto readings = get_readings(*cargo->readings());
    if (!readings) return readings.error();
    batch.records.readings = std::move(*readings);
  }
  if (auto error = get_transit_columns(view_of(cargo->transit()), stated, batch.records))
    return *error;
  for (flatbuffers::uoffset_t i = 0; i < size_of(cargo->rejects()); ++i) {
    const fb::Reject& table = *cargo->rejects()->Get(i);
    Reject reject{copy(table.reason()),
                  copy(table.where()),
                  copy(table.payload()),
                  copy(table.vehicle_id()),
                  {table.number(), from_unix_ms(table.accepted_at_ms())}};
    if (copy.overdrawn() || !is_text(reject.reason) || !is_text(reject.where) ||
        !is_text(reject.vehicle_id)) {
      return Error{"the parcel has an unsound reject"};
    }
    batch.records.rejects.push_back(std::move(reject));
  }
  return batch;
}

Result<std::vector<RawCopy>> read_raw_copies(std::string_view frame) {
  const auto bytes = decompress(frame, max_unpacked_bytes);
  if (!bytes) return bytes.error();
  const auto* list = bytes->root<fb::RawCopies>(fb::RawCopiesIdentifier());
  const Error unsound{"the parcel's raw copies are damaged"};
  if (list == nullptr || list->copies()->size() > max_parcel_records) return unsound;
  Copier copy(bytes->size());
  std::vector<RawCopy> copies;
  for (const fb::RawCopy* table : *list->copies()) {
    copies.push_back(
        {copy(table->payload()), copy(table->vehicle_id()), from_unix_ms(table->accepted_at_ms())});
    if (copy.overdrawn() || !is_text(copies.back().vehicle_id) ||
        !is_printable(copies.back().accepted_at)) {
      return unsound;
    }
  }
  return copies;
}

/// Whether the records carry exactly the numbers that the parcel states. Latest values have none.
bool stamps_match(const Parcel& parcel, const Records& records) {
  if (records.size() != parcel.count) return false;
  std::vector<bool> seen(parcel.count);
  bool match = true;
  records.for_each([&](const auto& record) {
    match = match && is_printable(record.stamp.accepted_at);
    if (parcel.run == RunId::none) return;
    const RecordNumber place = record.stamp.number - parcel.first;
    match = match && place < seen.size() && !seen[place];
    if (match) seen[place] = true;
  });
  return match;
}

}  // namespace

Result<Parcel> pack(RunId run, const Batch& batch, Effort effort) {
  if (std::max(batch.records.size(), batch.raw_copies.size()) > max_parcel_records) {
    return Error{fmt::format("it has over {} records", max_parcel_records)};
  }
  Parcel parcel{.run = run,
                .first = batch.records.empty() ? 0 : std::numeric_limits<RecordNumber>::max(),
                .count = static_cast<std::uint32_t>(batch.records.size()),
                .version = parcel_version};
  batch.records.for_each(
      [&](const auto& record) { parcel.first = std::min(parcel.first, record.stamp.number); });
  if (auto error = append_cargo(parcel.body, batch, effort)) return *error;
  if (!batch.raw_copies.empty()) {
    if (auto error = append_raw_copies(parcel.body, batch.raw_copies, effort)) return *error;
  }
  return parcel;
}

Result<Batch> unpack(const Parcel& parcel, RawCopies raw_copies) {
  if (parcel.version == 0 || parcel.version > parcel_version) {
    return Error{fmt::format("the parcel is of version {}, and this release reads up to {}",
                             parcel.version, parcel_version)};
  }
  if (parcel.count > max_parcel_records) return Error{"too many records for one parcel"};
  const std::string_view cargo = first_frame(parcel.body);
  auto batch = read_cargo(cargo, parcel.count);
  if (!batch) return batch;
  if (!stamps_match(parcel, batch->records)) return Error{wrong_numbers};
  if (raw_copies == RawCopies::keep && cargo.size() < parcel.body.size()) {
    auto copies = read_raw_copies(std::string_view(parcel.body).substr(cargo.size()));
    if (!copies) return copies.error();
    batch->raw_copies = std::move(*copies);
  }
  return batch;
}

Parcel without_raw_copies(const Parcel& parcel) {
  const std::string_view cargo = first_frame(parcel.body);
  if (parcel.version > parcel_version || cargo.empty()) return parcel;
  return {parcel.run, parcel.first, parcel.count, parcel.version, std::string(cargo)};
}

}  // namespace waybill::wire
