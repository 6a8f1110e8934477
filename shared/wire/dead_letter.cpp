#include "shared/wire/dead_letter.hpp"

#include <fmt/core.h>

#include "dead_letter_generated.h"
#include "shared/model/text.hpp"
#include "shared/wire/compression.hpp"

namespace waybill::wire {
namespace {

constexpr std::uint16_t dead_letter_version = 1;
/// A reject that fitted a shipment only when compressed must fit a Kafka record too.
constexpr std::size_t largest_plain_payload = std::size_t{1} << 20;

static_assert(static_cast<int>(DeadLetter::Kind::message) == static_cast<int>(fb::LetterKind::MAX));

}  // namespace

std::string encode(const DeadLetter& letter) {
  std::string frame;
  if (letter.payload.size() > largest_plain_payload) {
    append_frame(frame, letter.payload, Effort::small);
  }
  flatbuffers::FlatBufferBuilder builder;
  const auto source = put_text(builder, letter.source);
  const auto format = put_text(builder, letter.format);
  const auto vehicle_id = put_text(builder, letter.vehicle_id);
  const auto reason = put_text(builder, letter.reason);
  const auto place = put_text(builder, letter.place);
  const auto payload = put_bytes(builder, frame.empty() ? letter.payload : frame);
  const auto shipment = put_bytes(builder, letter.shipment);
  fb::FinishDeadLetterBuffer(
      builder,
      fb::CreateDeadLetter(builder, dead_letter_version, static_cast<fb::LetterKind>(letter.kind),
                           static_cast<std::uint64_t>(letter.run), letter.number, source, format,
                           vehicle_id, reason, place, payload, !frame.empty(), shipment,
                           unix_ms(letter.accepted_at)));
  return std::string(view_of(builder));
}

Result<DeadLetter> decode_dead_letter(std::string_view bytes) {
  const AlignedBytes aligned(bytes);
  const auto* table = aligned.root<fb::DeadLetter>(fb::DeadLetterIdentifier());
  if (table == nullptr) return Error{"not a Waybill dead letter"};
  if (table->version() > dead_letter_version) {
    return Error{fmt::format("the dead letter is of version {}, and this release reads up to {}",
                             table->version(), dead_letter_version)};
  }
  Copier copy(bytes.size());
  DeadLetter letter{.kind = static_cast<DeadLetter::Kind>(table->kind()),
                    .run = RunId{table->run()},
                    .number = table->number(),
                    .source = copy(table->source()),
                    .format = copy(table->format()),
                    .vehicle_id = copy(table->vehicle_id()),
                    .reason = copy(table->reason()),
                    .place = copy(table->place()),
                    .payload = copy(table->payload()),
                    .shipment = copy(table->shipment()),
                    .accepted_at = from_unix_ms(table->accepted_at_ms())};
  if (copy.overdrawn() || table->kind() > fb::LetterKind::MAX || !is_text(letter.source) ||
      !is_text(letter.format) || !is_text(letter.vehicle_id) || !is_text(letter.reason) ||
      !is_text(letter.place) || !is_printable(letter.accepted_at)) {
    return Error{"the dead letter is unsound"};
  }
  if (table->compressed()) {
    auto payload = decompress(letter.payload, max_unpacked_bytes);
    if (!payload) return payload.error();
    letter.payload.assign(payload->data(), payload->size());
  }
  return letter;
}

}  // namespace waybill::wire
