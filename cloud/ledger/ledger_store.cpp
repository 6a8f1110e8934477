#include "cloud/ledger/ledger_store.hpp"

#include <fmt/core.h>

namespace waybill::cloud {
namespace {

using pg::Type;

constexpr const char* entry_columns =
    "gateway_id, run, source, predecessor, accepted, closed_at, raw_copies_evicted, first_seen_at, "
    "last_seen_at, delivered_ranges, evicted_ranges, damaged_ranges, released_ranges";

std::int64_t stored(RunId run) {
  return static_cast<std::int64_t>(run);
}

std::string to_literal(const Ranges& ranges) {
  std::string items;
  for (const Span& span : ranges.spans()) {
    items += fmt::format("{}{},{},{},{}", items.empty() ? "" : ",", span.first, span.last,
                         unix_ms(span.from), unix_ms(span.to));
  }
  return "{" + items + "}";
}

Ranges to_ranges(pg::Field field) {
  const std::vector<std::int64_t> items = field.integers();
  Ranges ranges;
  for (std::size_t i = 0; i + 3 < items.size(); i += 4) {
    ranges.add({static_cast<RecordNumber>(items[i]), static_cast<RecordNumber>(items[i + 1]),
                from_unix_ms(items[i + 2]), from_unix_ms(items[i + 3])});
  }
  return ranges;
}

Ledger::value_type to_entry(pg::Row row) {
  const auto number = [&](int column) { return static_cast<std::uint64_t>(row[column].integer()); };
  return {{row[0].string(), RunId{number(1)}},
          {.source = row[2].string(),
           .predecessor = RunId{number(3)},
           .accepted = number(4),
           .closed_at = row[5] ? std::optional(number(5)) : std::nullopt,
           .raw_copies_evicted = number(6),
           .first_seen_at = row[7].optional_time(),
           .last_seen_at = row[8].optional_time(),
           .delivered = to_ranges(row[9]),
           .evicted = to_ranges(row[10]),
           .damaged = to_ranges(row[11]),
           .released = to_ranges(row[12])}};
}

}  // namespace

Ledger lock_runs(pg::Connection& db, const std::set<RunKey>& runs) {
  if (runs.empty()) return {};
  pg::Array gateways(Type::text);
  pg::Array ids(Type::int8);
  for (const RunKey& key : runs) {
    gateways.text(key.gateway);
    ids.int8(stored(key.run));
  }
  const std::string sql = fmt::format(R"(
      INSERT INTO ledger (gateway_id, run) SELECT * FROM unnest($1::text[], $2::int8[])
      ON CONFLICT (gateway_id, run) DO UPDATE SET accepted = ledger.accepted
      RETURNING {})",
                                      entry_columns);
  Ledger ledger;
  for (const pg::Row row : db.execute(sql, {gateways, ids})) ledger.insert(to_entry(row));
  return ledger;
}

void save_runs(pg::Connection& db, const Ledger& ledger) {
  if (ledger.empty()) return;
  std::vector<pg::Array> columns;
  for (const Type type : {Type::text, Type::int8, Type::text, Type::int8, Type::int8, Type::int8,
                          Type::int8, Type::timestamptz, Type::timestamptz, Type::text, Type::text,
                          Type::text, Type::text, Type::int8, Type::int8, Type::int8, Type::int8}) {
    columns.emplace_back(type);
  }
  for (const auto& [key, run] : ledger) {
    const Balance balance = run.balance();
    auto column = columns.begin();
    column++->text(key.gateway);
    column++->int8(stored(key.run));
    column++->text(run.source);
    column++->int8(stored(run.predecessor));
    column++->int8(run.accepted);
    column++->int8(run.closed_at);
    column++->int8(run.raw_copies_evicted);
    column++->time(run.first_seen_at);
    column++->time(run.last_seen_at);
    for (const Ranges* ranges : {&run.delivered, &run.evicted, &run.damaged, &run.released}) {
      column++->text(to_literal(*ranges));
    }
    column++->int8(balance.delivered.count());
    column++->int8(balance.buffered.count());
    column++->int8(balance.evicted.count() + balance.damaged.count());
    column++->int8(balance.unaccounted.count());
  }
  const std::string sql = fmt::format(R"(
      UPDATE ledger l
      SET source = n.source, predecessor = n.predecessor, accepted = n.accepted,
          closed_at = n.closed_at, raw_copies_evicted = n.raw_copies_evicted,
          first_seen_at = n.first_seen_at, last_seen_at = n.last_seen_at,
          delivered_ranges = n.delivered_ranges::int8[], evicted_ranges = n.evicted_ranges::int8[],
          damaged_ranges = n.damaged_ranges::int8[], released_ranges = n.released_ranges::int8[],
          delivered = n.delivered, buffered = n.buffered, evicted = n.evicted,
          unaccounted = n.unaccounted
      FROM unnest($1::text[], $2::int8[], $3::text[], $4::int8[], $5::int8[], $6::int8[],
                  $7::int8[], $8::timestamptz[], $9::timestamptz[], $10::text[], $11::text[],
                  $12::text[], $13::text[], $14::int8[], $15::int8[], $16::int8[], $17::int8[])
           AS n({}, delivered, buffered, evicted, unaccounted)
      WHERE l.gateway_id = n.gateway_id AND l.run = n.run)",
                                      entry_columns);
  db.execute(sql, std::vector<pg::Parameter>(columns.begin(), columns.end()));
}

WholeLedger read_ledger(pg::Connection& db) {
  const pg::Rows rows =
      db.execute(fmt::format("SELECT {}, vanished FROM ledger_runs", entry_columns));
  WholeLedger whole;
  for (const pg::Row row : rows) {
    const RunKey& key = whole.runs.insert(to_entry(row)).first->first;
    if (row[rows.columns() - 1].flag()) whole.vanished.insert(key);
  }
  return whole;
}

}  // namespace waybill::cloud
