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
/// TRUNCATE would hide the rows that stay from a backup or a query that had begun. `table` is
/// quoted.
std::size_t prune_partition(pg::Connection& db, const std::string& table, Time cutoff) {
  pg::Transaction transaction(db);
  // Holds off a backlog for this partition, but neither readers nor the loading of any other.
  db.script("SET LOCAL lock_timeout = '2s'; LOCK TABLE " + table + " IN SHARE MODE");
  const pg::Rows found = db.execute(
      "SELECT count(*), count(*) FILTER (WHERE received_at < $1) FROM " + table, {cutoff});
  const std::int64_t count = found[0][1].integer();
  const std::int64_t kept = found[0][0].integer() - count;
  if (count == 0) return 0;
  if (kept == 0) {
    db.script("DROP TABLE " + table);
  } else {
    db.execute("DELETE FROM " + table + " WHERE received_at < $1", {cutoff});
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
std::size_t prune_windows_at(pg::Connection& db, Time start, Time cutoff) {
  pg::Transaction transaction(db);
  db.execute("SELECT FROM transit_windows WHERE window_start = $1 FOR UPDATE", {start});
  const pg::Rows gone = db.execute(R"(
      WITH gone AS (
        DELETE FROM transit_windows w WHERE window_start = $1 AND NOT EXISTS (
          SELECT FROM window_inputs
          WHERE source = w.source AND window_start = $1 AND received_at >= $2)
        RETURNING source
      ), inputs AS (
        DELETE FROM window_inputs WHERE window_start = $1 AND source IN (TABLE gone)
      ), figures AS (
        DELETE FROM delay_windows WHERE window_start = $1 AND source IN (TABLE gone)
      ), waits AS (
        DELETE FROM arrivals
        WHERE measured_at >= $1 AND measured_at < $1 + interval '5 minutes'
          AND source IN (TABLE gone)
      )
      SELECT count(*) FROM gone)",
                                   {start, cutoff});
  const std::int64_t count = gone[0][0].integer();
  if (count > 0) transaction.commit();
  return count;
}

std::size_t prune_windows(pg::Connection& db, Time cutoff, const std::stop_token& stop) {
  std::size_t count = 0;
  for (const pg::Row row : db.execute(
           "SELECT DISTINCT window_start FROM transit_windows WHERE window_start < $1 ORDER BY 1",
           {cutoff})) {
    if (!stop.stop_requested()) count += prune_windows_at(db, row[0].time(), cutoff);
  }
  return count;
}

void prune_postgres(pg::Connection db, Time cutoff, const std::stop_token& stop) {
  report("dead_letters",
         db.execute("DELETE FROM dead_letters WHERE received_at < $1", {cutoff}).affected());
  report("windows", prune_windows(db, cutoff, stop));
  report("readings", prune_readings(db, cutoff, stop));
  db.execute("SELECT prune_checkpoints($1)", {cutoff});
}

}  // namespace

void run_retention(const Settings& settings, std::stop_token stop) {
  const ArchiveSettings archive = read_archive_settings(settings.file);
  const auto store = archive.retention ? open_archive(settings.file) : nullptr;
  const metrics::Counter failures("waybill_retention_failures_total", "Rounds that failed");
  std::optional<std::string> problem;
  const auto attempt = [&](std::optional<Duration> retention, const auto& prune) {
    try {
      if (retention) prune(wall_clock() - *retention);
    } catch (const std::runtime_error& error) {
      failures.add();
      problem = (problem ? *problem + "; " : "") + error.what();
    }
  };
  report_health("retention", std::nullopt);  // A first round can be long.
  do {
    problem.reset();
    attempt(archive.retention, [&](Time cutoff) { prune_archive(*store, cutoff, stop); });
    attempt(archive.postgres_retention, [&](Time cutoff) {
      prune_postgres(open_database(settings.postgres_url), cutoff, stop);
    });
    if (problem) *problem += "; trying again in a minute";
    report_health("retention", problem);
  } while (pause(problem ? Duration(1min) : 1h, stop));
}

}  // namespace waybill::cloud
