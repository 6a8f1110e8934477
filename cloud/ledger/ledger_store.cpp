#include "cloud/ledger/ledger_store.hpp"

#include <fmt/core.h>

#include "cloud/storage/postgres_columns.hpp"

namespace waybill::cloud {
namespace {

using pg::Type;

const pg::Column columns[] = {
    {"gateway_id", Type::text},
    {"run", Type::int8},
    {"source", Type::text},
    {"predecessor", Type::int8},
    {"accepted", Type::int8},
    {"closed_at", Type::int8},
    {"raw_copies_evicted", Type::int8},
    {"first_seen_at", Type::timestamptz},
    {"last_seen_at", Type::timestamptz},
    {"last_roll_call_at", Type::timestamptz},
    {"delivered_ranges", Type::text},
    {"evicted_ranges", Type::text},
    {"damaged_ranges", Type::text},
    {"released_ranges", Type::text},
    {"delivered", Type::int8},
    {"buffered", Type::int8},
    {"evicted", Type::int8},
    {"unaccounted", Type::int8},
};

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
           .last_roll_call_at = row[9].optional_time(),
           .delivered = to_ranges(row[10]),
           .evicted = to_ranges(row[11]),
           .damaged = to_ranges(row[12]),
           .released = to_ranges(row[13])}};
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
                                      pg::names_of(columns));
  Ledger ledger;
  for (const pg::Row row : db.execute(sql, {gateways, ids})) ledger.insert(to_entry(row));
  return ledger;
}

void save_runs(pg::Connection& db, const Ledger& ledger) {
  if (ledger.empty()) return;
  pg::Columns rows(columns);
  for (const auto& [key, run] : ledger) {
    const Balance balance = run.balance();
    rows.next().text(key.gateway);
    rows.next().int8(stored(key.run));
    rows.next().text(run.source);
    rows.next().int8(stored(run.predecessor));
    rows.next().int8(run.accepted);
    rows.next().int8(run.closed_at);
    rows.next().int8(run.raw_copies_evicted);
    rows.next().time(run.first_seen_at);
    rows.next().time(run.last_seen_at);
    rows.next().time(run.last_roll_call_at);
    for (const Ranges* ranges : {&run.delivered, &run.evicted, &run.damaged, &run.released}) {
      rows.next().text(to_literal(*ranges));
    }
    rows.next().int8(balance.delivered.count());
    rows.next().int8(balance.buffered.count());
    rows.next().int8(balance.evicted.count() + balance.damaged.count());
    rows.next().int8(balance.unaccounted.count());
  }
  const std::string sql = fmt::format(R"(
      UPDATE ledger l
      SET source = n.source, predecessor = n.predecessor, accepted = n.accepted,
          closed_at = n.closed_at, raw_copies_evicted = n.raw_copies_evicted,
          first_seen_at = n.first_seen_at, last_seen_at = n.last_seen_at,
          last_roll_call_at = n.last_roll_call_at,
          delivered_ranges = n.delivered_ranges::int8[], evicted_ranges = n.evicted_ranges::int8[],
          damaged_ranges = n.damaged_ranges::int8[], released_ranges = n.released_ranges::int8[],
          delivered = n.delivered, buffered = n.buffered, evicted = n.evicted,
          unaccounted = n.unaccounted
      FROM {} WHERE l.gateway_id = n.gateway_id AND l.run = n.run)",
                                      rows.source());
  db.execute(sql, rows.parameters());
}

WholeLedger read_ledger(pg::Connection& db) {
  const pg::Rows rows =
      db.execute(fmt::format("SELECT {}, vanished FROM ledger_runs", pg::names_of(columns)));
  WholeLedger whole;
  for (const pg::Row row : rows) {
    const RunKey& key = whole.runs.insert(to_entry(row)).first->first;
    if (row[rows.columns() - 1].flag()) whole.vanished.insert(key);
  }
  return whole;
}

}  // namespace waybill::cloud
