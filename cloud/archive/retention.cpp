#include "cloud/archive/retention.hpp"

#include "cloud/archive/reader.hpp"
#include "cloud/stages/stages.hpp"
#include "cloud/storage/migrations.hpp"
#include "shared/runtime/log.hpp"
#include "shared/runtime/metrics.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::cloud {
namespace {

using namespace std::chrono_literals;

void report(const char* what, std::size_t count) {
  metrics::Counter("waybill_retention_deleted_total", "What retention deleted", {{"what", what}})
      .add(static_cast<double>(count));
  if (count > 0) log::info("retention: deleted {} {}", count, what);
}

/// An hour goes once all of it is older than the cut-off. The registry stays.
void prune_archive(ObjectStore& store, Time cutoff, const std::stop_token& stop) {
  const Time hour = std::chrono::floor<std::chrono::hours>(cutoff);
  std::size_t count = 0;
  for (const char* shelf : {shelves::raw, shelves::corrections}) {
    for (const std::string& name : list_objects(store, shelf, std::nullopt, hour)) {
      if (stop.stop_requested()) break;
      store.remove(name);
      ++count;
    }
  }
  report("objects", count);
}

/// Drops a partition if all of it is old, which frees its disk at once, and else deletes rows.
/// `table` is quoted.
std::size_t prune_partition(pg::Connection& db, const std::string& table, Time cutoff) {
  pg::Transaction transaction(db);
  // Holds off a backlog for this partition, but neither readers nor the loading of any other.
  db.script("SET LOCAL lock_timeout = '2s'; LOCK TABLE " + table + " IN SHARE MODE");
  const pg::Rows found =
      db.execute("SELECT count(*), bool_and(received_at < $1) FROM " + table, {cutoff});
  std::size_t count = found[0][0].integer();
  if (found[0][1].flag()) {
    db.script("DROP TABLE " + table);
  } else {
    count = db.execute("DELETE FROM " + table + " WHERE received_at < $1", {cutoff}).affected();
  }
  transaction.commit();
  return count;
}

std::size_t prune_readings(pg::Connection& db, Time cutoff, const std::stop_token& stop) {
  // Nothing is measured long after it has arrived, so later partitions hold nothing old. The day
  // that the cut-off falls in is left until it can go whole.
  const pg::Rows partitions = db.execute(R"(
      SELECT quote_ident(name) FROM reading_partitions
      WHERE to_regclass(name) IS NOT NULL AND lower(span) + interval '1 day' <= $1 ORDER BY span)",
                                         {cutoff});
  std::size_t count = 0;
  for (const pg::Row row : partitions) {
    if (!stop.stop_requested()) count += prune_partition(db, row[0].string(), cutoff);
  }
  return count;
}

/// A window goes whole, with its arrivals, once the last of its inputs is old: with only some of
/// them, late data would give it wrong figures.
std::size_t prune_windows(pg::Connection& db, Time cutoff) {
  pg::Transaction transaction(db);
  db.execute("SELECT FROM transit_windows WHERE window_start < $1 FOR UPDATE", {cutoff});
  const pg::Rows gone = db.execute(R"(
      WITH gone AS (
        DELETE FROM transit_windows w WHERE window_start < $1 AND NOT EXISTS (
          SELECT FROM window_inputs i
          WHERE (i.source, i.window_start) = (w.source, w.window_start) AND received_at >= $1)
        RETURNING source, window_start
      ), inputs AS (
        DELETE FROM window_inputs WHERE (source, window_start) IN (TABLE gone)
      ), figures AS (
        DELETE FROM delay_windows WHERE (source, window_start) IN (TABLE gone)
      ), waits AS (
        DELETE FROM arrivals a USING gone g
        WHERE a.source = g.source AND a.measured_at >= g.window_start
          AND a.measured_at < g.window_start + interval '5 minutes'
      )
      SELECT count(*) FROM gone)",
                                   {cutoff});
  transaction.commit();
  return gone[0][0].integer();
}

void prune_postgres(pg::Connection db, Time cutoff, const std::stop_token& stop) {
  report("dead_letters",
         db.execute("DELETE FROM dead_letters WHERE received_at < $1", {cutoff}).affected());
  report("windows", prune_windows(db, cutoff));
  report("readings", prune_readings(db, cutoff, stop));
  db.execute("SELECT prune_checkpoints($1)", {cutoff});
}

}  // namespace

void run_retention(const Settings& settings, std::stop_token stop) {
  const ArchiveSettings archive = read_archive_settings(settings.file);
  const auto store = archive.retention ? open_archive(settings.file) : nullptr;
  const metrics::Counter failures("waybill_retention_failures_total", "Rounds that failed");
  Duration wait{};
  const auto attempt = [&](std::optional<Duration> retention, const auto& prune) {
    try {
      if (retention) prune(wall_clock() - *retention);
    } catch (const std::runtime_error& error) {
      failures.add();
      log::warn("retention: {}; trying again in a minute", error.what());
      wait = 1min;
    }
  };
  do {
    wait = 1h;
    attempt(archive.retention, [&](Time cutoff) { prune_archive(*store, cutoff, stop); });
    attempt(archive.postgres_retention, [&](Time cutoff) {
      prune_postgres(open_database(settings.postgres_url), cutoff, stop);
    });
  } while (pause(wait, stop));
}

}  // namespace waybill::cloud
