#include "cloud/replay/letters.hpp"

#include <algorithm>

namespace waybill::cloud {
namespace {

constexpr std::int64_t page_bytes = std::int64_t{32} << 20;

// Where the next stretch of ids ends. With no bound but a LIMIT, Postgres would expect few letters
// to pass a filter, and read all the rest of the table for each page.
constexpr const char* stretch_query = R"(
    SELECT max(id) FROM (SELECT id FROM dead_letters
                         WHERE id > $1 AND id <= $2 AND ($3::int8[] = '{}' OR id = ANY ($3::int8[]))
                         ORDER BY id LIMIT 2000) stretch)";

// A page ends after the letter that takes it past its size.
constexpr const char* page_query = R"(
    SELECT id, identity, replayed_at, gateway_id, received_at, kind, coalesce(run, 0),
           coalesce(number, 0), source, format, vehicle_id, reason, place,
           CASE WHEN $9 THEN payload END, CASE WHEN $9 THEN shipment END, accepted_at
    FROM (SELECT *, sum(length(payload)) OVER (ORDER BY id) - length(payload) AS bytes_before
          FROM dead_letters
          WHERE id > $1 AND id <= $2
            AND (id = ANY ($3::int8[]) OR $3::int8[] = '{}' AND ($4 OR replayed_at IS NULL))
            AND received_at <@ tstzrange($5, $6)
            AND ($7 = '' OR lower(format) = lower($7))
            AND ($8 = '' OR strpos(lower(reason), lower($8)) > 0)) sized
    WHERE bytes_before < $10 ORDER BY id)";

StoredLetter letter_of(pg::Row row) {
  const auto bytes = [&](int column) { return row[column] ? row[column].bytes() : ""; };
  const auto kind = std::ranges::find(letter_kinds, row[5].text()) - letter_kinds.begin();
  return {{{.kind = static_cast<wire::DeadLetter::Kind>(kind),
            .run = static_cast<RunId>(row[6].integer()),
            .number = static_cast<RecordNumber>(row[7].integer()),
            .source = row[8].string(),
            .format = row[9].string(),
            .vehicle_id = row[10].string(),
            .reason = row[11].string(),
            .place = row[12].string(),
            .payload = bytes(13),
            .shipment = bytes(14),
            .accepted_at = row[15].optional_time().value_or(Time{})},
           {row[3].string(), row[4].time()}},
          row[0].integer(),
          row[1].string(),
          row[2].optional_time()};
}

}  // namespace

void for_each_letter(pg::Connection& db, const LetterFilter& filter, Payloads payloads,
                     const std::function<bool(StoredLetter&)>& visit) {
  const Scope& scope = filter.scope;
  scope.check();
  const std::int64_t last =
      db.execute("SELECT coalesce(max(id), 0) FROM dead_letters")[0][0].integer();
  for (std::int64_t after = 0;;) {
    const pg::Rows stretch = db.execute(stretch_query, {after, last, filter.ids});
    if (!stretch[0][0]) return;
    const std::int64_t end = stretch[0][0].integer();
    const pg::Rows page = db.execute(
        page_query, {after, end, filter.ids, filter.replayed_too, scope.from, scope.to,
                     filter.format, filter.reason, payloads == Payloads::read, page_bytes});
    if (page.empty()) after = end;
    for (const pg::Row row : page) {
      StoredLetter stored = letter_of(row);
      after = stored.id;
      if (!scope.covers(stored.provenance) || !scope.covers_source(stored.letter.source)) continue;
      if (!visit(stored)) return;
    }
  }
}

}  // namespace waybill::cloud
