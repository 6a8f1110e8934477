#include "shared/wire/envelope.hpp"

#include <algorithm>

#include "envelope_generated.h"
#include "receipt_generated.h"
#include "shared/model/text.hpp"
#include "shared/wire/flat.hpp"

namespace waybill::wire {
namespace {

constexpr RecordNumber number_limit = RecordNumber{1} << 62;
const char* const not_an_envelope = "not a Waybill shipment: the envelope is damaged or missing";

auto put(flatbuffers::FlatBufferBuilder& builder, const RunState& state) {
  std::vector<fb::Range> held;
  held.reserve(state.held.size());
  for (const Range& range : state.held) held.emplace_back(range.first, range.last);
  std::vector<fb::Loss> evicted;
  evicted.reserve(state.evicted.size());
  for (const Loss& loss : state.evicted) {
    evicted.emplace_back(fb::Range(loss.numbers.first, loss.numbers.last), unix_ms(loss.from),
                         unix_ms(loss.to), static_cast<fb::LossCause>(loss.cause));
  }
  const auto source = put_text(builder, state.source);
  const auto held_field = held.empty() ? 0 : builder.CreateVectorOfStructs(held);
  const auto evicted_field = evicted.empty() ? 0 : builder.CreateVectorOfStructs(evicted);
  return fb::CreateRunState(builder, static_cast<std::uint64_t>(state.run),
                            static_cast<std::uint64_t>(state.predecessor), source, state.accepted,
                            state.closed, held_field, evicted_field, state.raw_copies_evicted);
}

auto put(flatbuffers::FlatBufferBuilder& builder, const Parcel& parcel) {
  return fb::CreateParcel(builder, static_cast<std::uint64_t>(parcel.run), parcel.first,
                          parcel.count, parcel.version, put_bytes(builder, parcel.body));
}

RunState read(const fb::RunState& table, Copier& copy) {
  RunState state{.run = RunId{table.run()},
                 .predecessor = RunId{table.predecessor()},
                 .source = copy(table.source()),
                 .accepted = table.accepted(),
                 .closed = table.closed(),
                 .raw_copies_evicted = table.raw_copies_evicted()};
  for (std::size_t i = 0; i < size_of(table.held()) && copy.spend(sizeof(fb::Range)); ++i) {
    const fb::Range range = struct_at(*table.held(), i);
    state.held.push_back({range.first(), range.last()});
  }
  for (std::size_t i = 0; i < size_of(table.evicted()) && copy.spend(sizeof(fb::Loss)); ++i) {
    const fb::Loss loss = struct_at(*table.evicted(), i);
    state.evicted.push_back({{loss.numbers().first(), loss.numbers().last()},
                             from_unix_ms(loss.from_ms()),
                             from_unix_ms(loss.to_ms()),
                             static_cast<Loss::Cause>(loss.cause())});
  }
  return state;
}

bool is_sound(const Range& range) {
  return range.first >= 1 && range.first <= range.last && range.last < number_limit;
}

bool is_sound(const Loss& loss) {
  return is_sound(loss.numbers) && is_printable(loss.from) && is_printable(loss.to) &&
         loss.cause <= Loss::Cause::damage;
}

bool is_sound(const RunState& state) {
  const auto sound = [](const auto& item) { return is_sound(item); };
  return is_text(state.source) && state.accepted < number_limit &&
         state.raw_copies_evicted < number_limit && std::ranges::all_of(state.held, sound) &&
         std::ranges::all_of(state.evicted, sound);
}

}  // namespace

std::string encode(const Shipment& shipment) {
  std::size_t size = 1024;
  for (const Parcel& parcel : shipment.parcels) size += parcel.body.size() + 64;
  flatbuffers::FlatBufferBuilder builder(size);
  const auto put_one = [&](const auto& item) { return put(builder, item); };
  const auto parcels = put_each(builder, shipment.parcels, put_one);
  const auto manifest = put_each(builder, shipment.manifest, put_one);
  const auto notice = put_text(builder, shipment.notice);
  fb::FinishEnvelopeBuffer(
      builder,
      fb::CreateEnvelope(builder, static_cast<std::uint64_t>(shipment.token), manifest, parcels,
                         shipment.backlog_bytes, notice, shipment.whole_manifest));
  return std::string(view_of(builder));
}

std::string encode(const Receipt& receipt) {
  flatbuffers::FlatBufferBuilder builder(64);
  fb::FinishReceiptBuffer(
      builder,
      fb::CreateReceipt(builder, static_cast<std::uint64_t>(receipt.token), unix_ms(receipt.time)));
  return std::string(view_of(builder));
}

Result<Shipment> decode_shipment(std::string_view bytes) {
  const AlignedBytes aligned(bytes);
  const auto* envelope = aligned.root<fb::Envelope>(fb::EnvelopeIdentifier());
  if (envelope == nullptr) return Error{not_an_envelope};

  Copier copy(bytes.size());
  Shipment shipment{.token = Token{envelope->token()},
                    .backlog_bytes = std::min(envelope->backlog_bytes(), number_limit),
                    .notice = copy(envelope->notice()),
                    .whole_manifest = envelope->whole_manifest()};
  for (flatbuffers::uoffset_t i = 0; i < size_of(envelope->manifest()) && copy.spend(8); ++i) {
    shipment.manifest.push_back(read(*envelope->manifest()->Get(i), copy));
    if (!is_sound(shipment.manifest.back())) return Error{"the manifest has an impossible entry"};
  }
  for (flatbuffers::uoffset_t i = 0; i < size_of(envelope->parcels()) && copy.spend(8); ++i) {
    const fb::Parcel& table = *envelope->parcels()->Get(i);
    if (table.first() >= number_limit - table.count()) {
      return Error{"a parcel has impossible record numbers"};
    }
    shipment.parcels.push_back(
        {RunId{table.run()}, table.first(), table.count(), table.version(), copy(table.body())});
  }
  if (copy.overdrawn() || !is_text(shipment.notice)) return Error{not_an_envelope};
  return shipment;
}

Result<Token> read_token(std::string_view shipment) {
  const AlignedBytes aligned(shipment);
  const auto* envelope = aligned.root<fb::Envelope>(fb::EnvelopeIdentifier());
  if (envelope == nullptr) return Error{not_an_envelope};
  return Token{envelope->token()};
}

Result<Receipt> decode_receipt(std::string_view bytes) {
  const AlignedBytes aligned(bytes);
  const auto* receipt = aligned.root<fb::Receipt>(fb::ReceiptIdentifier());
  if (receipt == nullptr || !is_printable(from_unix_ms(receipt->time_ms()))) {
    return Error{"not a Waybill receipt"};
  }
  return Receipt{Token{receipt->token()}, from_unix_ms(receipt->time_ms())};
}

}  // namespace waybill::wire
