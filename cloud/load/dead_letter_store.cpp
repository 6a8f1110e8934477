#include "cloud/load/dead_letter_store.hpp"

#include <fmt/core.h>

#include "shared/runtime/system.hpp"

namespace waybill::cloud {
namespace {

using Kind = wire::DeadLetter::Kind;

constexpr std::array kind_names{"reject", "record", "parcel", "message"};

/// A parcel's first number does not say how many follow, and a message has no number at all.
std::string identity_of(const DeadLetterRow& row) {
  const wire::DeadLetter& letter = row.letter;
  const bool is_numbered =
      letter.number != 0 && (letter.kind == Kind::reject || letter.kind == Kind::record);
  return fmt::format("{}/{:x}/{}", row.provenance.gateway, static_cast<std::uint64_t>(letter.run),
                     is_numbered ? std::to_string(letter.number) : sha256_hex(letter.payload));
}

template <class T>
std::optional<T> if_known(T value) {
  return value == T{} ? std::nullopt : std::optional(value);
}

}  // namespace

std::size_t store_dead_letters(pg::Connection& db, std::span<const DeadLetterRow> rows) {
  using pg::Type;
  if (rows.empty()) return 0;
  std::vector<pg::Array> columns;
  for (const Type type : {Type::text, Type::text, Type::text, Type::text, Type::text, Type::text,
                          Type::text, Type::int8, Type::int8, Type::text, Type::bytea, Type::bytea,
                          Type::timestamptz, Type::timestamptz}) {
    columns.emplace_back(type);
  }
  for (const DeadLetterRow& row : rows) {
    const auto& [letter, provenance] = row;
    auto column = columns.begin();
    column++->text(identity_of(row));
    column++->text(kind_names.at(static_cast<std::size_t>(letter.kind)));
    for (const std::string* text :
         {&provenance.gateway, &letter.source, &letter.format, &letter.vehicle_id, &letter.place}) {
      column++->text(if_known<std::string_view>(*text));
    }
    column++->int8(if_known(static_cast<std::int64_t>(letter.run)));
    column++->int8(if_known(letter.number));
    column++->text(letter.reason);
    column++->text(letter.payload);
    column++->text(if_known<std::string_view>(letter.shipment));
    column++->time(if_known(letter.accepted_at));
    column++->time(provenance.received_at);
  }
  const pg::Rows stored = db.execute(R"(
      INSERT INTO dead_letters (identity, kind, gateway_id, source, format, vehicle_id, place, run,
                                number, reason, payload, shipment, accepted_at, received_at)
      SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::text[], $6::text[],
                           $7::text[], $8::int8[], $9::int8[], $10::text[], $11::bytea[],
                           $12::bytea[], $13::timestamptz[], $14::timestamptz[])
      ON CONFLICT (identity) DO NOTHING)",
                                     std::vector<pg::Parameter>(columns.begin(), columns.end()));
  return stored.affected();
}

}  // namespace waybill::cloud
