#include "cloud/replay/correction.hpp"

#include "shared/wire/parcel.hpp"

namespace waybill::cloud {
namespace {

constexpr const char* mends_header = "mends";
constexpr std::size_t most_letters = 1'000;  ///< In one record.

/// Precondition: the records are numbered from `first`.
void pack_into(std::vector<wire::Parcel>& parcels, Batch& batch, RecordNumber first) {
  auto parcel = wire::pack(RunId::none, batch);
  if (parcel) return parcels.push_back(std::move(*parcel));
  if (batch.records.size() < 2) {
    throw std::runtime_error("cannot archive a correction: " + parcel.error().message);
  }
  const RecordNumber middle = first + batch.records.size() / 2;
  Batch rest{batch.source, batch.format, batch.records.split_off(middle)};
  pack_into(parcels, batch, first);
  pack_into(parcels, rest, middle);
}

}  // namespace

void publish_correction(Batch batch, const Provenance& provenance,
                        std::span<const std::string> mended, const Publish& publish) {
  RecordNumber count = 0;
  batch.records.for_each([&](auto& record) { record.stamp.number = ++count; });
  batch.raw_copies.clear();
  std::vector<wire::Parcel> parcels;
  pack_into(parcels, batch, 1);

  batch.records.clear();
  for (std::size_t i = 0; i < parcels.size() || !mended.empty(); ++i) {
    if (i == parcels.size()) pack_into(parcels, batch, 1);  // An empty one, to name the source.
    kafka::Headers headers = to_headers(provenance);
    const auto some = mended.first(std::min(mended.size(), most_letters));
    for (const std::string& letter : some) headers.emplace_back(mends_header, letter);
    mended = mended.subspan(some.size());
    publish({topics::corrections, provenance.gateway,
             wire::encode(wire::Shipment{.parcels = {std::move(parcels[i])}}), headers});
  }
}

std::vector<std::string> letters_mended_by(const kafka::Message& correction) {
  std::vector<std::string> letters;
  for (const auto& [name, value] : correction.headers) {
    if (name == mends_header) letters.push_back(value);
  }
  return letters;
}

}  // namespace waybill::cloud
