#include "cloud/load/dead_letter_store.hpp"

#include <fmt/core.h>

#include "cloud/storage/postgres_columns.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::cloud {
namespace {

using Kind = wire::DeadLetter::Kind;

std::string identity_in(const std::string& gateway, RunId run, const std::string& place) {
  return fmt::format("{}/{:x}/{}", gateway, static_cast<std::uint64_t>(run), place);
}

/// A parcel's first number does not say how many follow, and a message has no number at all.
std::string identity_of(const DeadLetterRow& row) {
  const wire::DeadLetter& letter = row.letter;
  const bool is_numbered =
      letter.number != 0 && (letter.kind == Kind::reject || letter.kind == Kind::record);
  const std::string& gateway = row.provenance.gateway;
  return is_numbered ? letter_identity(gateway, letter.run, letter.number)
                     : identity_in(gateway, letter.run, sha256_hex(letter.payload));
}

template <class T>
std::optional<T> if_known(T value) {
  return value == T{} ? std::nullopt : std::optional(value);
}

}  // namespace

DeadLetterRow letter_for(const kafka::Message& message, const std::string& reason) {
  const auto provenance = read_provenance(message.headers);
  return {{.kind = wire::DeadLetter::Kind::message,
           .reason = reason,
           .place = message.partition.topic,
           .payload = message.value},
          provenance ? *provenance : Provenance{.received_at = message.timestamp}};
}

std::string letter_identity(const std::string& gateway, RunId run, RecordNumber number) {
  return identity_in(gateway, run, std::to_string(number));
}

std::size_t store_dead_letters(pg::Connection& db, std::span<const DeadLetterRow> rows) {
  using pg::Type;
  if (rows.empty()) return 0;
  static const pg::Column columns[] = {
      {"identity", Type::text},
      {"kind", Type::text},
      {"gateway_id", Type::text},
      {"source", Type::text},
      {"format", Type::text},
      {"vehicle_id", Type::text},
      {"place", Type::text},
      {"run", Type::int8},
      {"number", Type::int8},
      {"reason", Type::text},
      {"payload", Type::bytea},
      {"shipment", Type::bytea},
      {"accepted_at", Type::timestamptz},
      {"received_at", Type::timestamptz},
  };
  pg::Columns values(columns);
  for (const DeadLetterRow& row : rows) {
    const auto& [letter, provenance] = row;
    values.next().text(identity_of(row));
    values.next().text(letter_kinds.at(static_cast<std::size_t>(letter.kind)));
    for (const std::string* text :
         {&provenance.gateway, &letter.source, &letter.format, &letter.vehicle_id, &letter.place}) {
      values.next().text(if_known<std::string_view>(*text));
    }
    values.next().int8(if_known(static_cast<std::int64_t>(letter.run)));
    values.next().int8(if_known(letter.number));
    values.next().text(letter.reason);
    values.next().text(letter.payload);
    values.next().text(if_known<std::string_view>(letter.shipment));
    values.next().time(if_known(letter.accepted_at));
    values.next().time(provenance.received_at);
  }
  const std::string sql =
      fmt::format("INSERT INTO dead_letters ({}) SELECT * FROM {} ON CONFLICT DO NOTHING",
                  pg::names_of(columns), values.source());
  return db.execute(sql, values.parameters()).affected();
}

}  // namespace waybill::cloud
