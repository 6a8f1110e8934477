#include "cloud/archive/archive_stage.hpp"
#include "cloud/archive/contents.hpp"
#include "cloud/archive/reader.hpp"
#include "cloud/archive/registry.hpp"
#include "cloud/detect/rebuild.hpp"
#include "cloud/enrolment/broker.hpp"
#include "cloud/replay/commands.hpp"
#include "cloud/replay/letter_replay.hpp"
#include "cloud/replay/replay.hpp"
#include "cloud/storage/migrations.hpp"
#include "shared/runtime/log.hpp"

namespace waybill::cloud {
namespace {

void check_reach_of_mapping(ObjectStore& store, const Scope& scope) {
  if (scope.source.find_first_of("*?") == std::string::npos) return;
  std::set<std::string> sources;
  ArchiveReader(store).merge(list_shipments(store, scope), [&](const kafka::Message& message) {
    for_each_batch(message, scope, wire::RawCopies::skip,
                   [&](auto&, auto&, const Batch& batch) { sources.insert(batch.source); });
  });
  require_one_source(sources);
}

/// Closes the gaps that the scope covers for certain. A record can reach a later topic as long as
/// Kafka's retention after it arrived. What the archiver itself has missed, no replay brings back.
void close_gaps(pg::Connection& db, const Settings& settings, const Scope& scope, Time started) {
  if (scope.gateway != "*" || scope.source != "*") return;
  const pg::Rows closed =
      db.execute(R"(
      UPDATE stage_gaps SET closed_at = now()
      WHERE closed_at IS NULL AND stage <> 'archive'
        AND found_at <= least($1::timestamptz, $3::timestamptz)
        AND ($2::timestamptz IS NULL OR $2 <= after - CASE WHEN topic = $4 THEN interval '1 minute'
                                                           ELSE $5::interval END))",
                 {started, scope.from, scope.to, topics::raw, settings.kafka.retention});
  if (closed.affected() > 0) log::info("gaps closed: {}", closed.affected());
}

int replay(const Settings& settings, const ReplayPlan& plan) {
  plan.scope.check();
  const auto store = open_archive(settings.file);
  pg::Connection db = open_database(settings.postgres_url);
  const Time started = db.execute("SELECT now() + interval '1 millisecond'")[0][0].time();
  const bool is_current = bring_archive_up_to_date(settings);
  if (!plan.mapping.empty()) check_reach_of_mapping(*store, plan.scope);

  const auto first_rules = [&] {
    return db.execute("SELECT min(set_at) FROM rule_sets")[0][0].optional_time();
  };
  const std::optional<Time> known_since = first_rules();
  if (const std::size_t restored = restore_registry(*store, db)) {
    log::info("restored enrolments, thresholds and geofences: {} rows", restored);
    if (!settings.mqtt.acl_file.empty()) publish_access_list(settings);
    // What a new database has loaded from Kafka was judged without them.
    if (first_rules() != known_since) recompute_events(db);
  }
  if (!replay_archive(settings, plan, *store, db)) return 1;
  if (is_current && !plan.corrects()) close_gaps(db, settings, plan.scope, started);
  return 0;
}

}  // namespace

void define_replay(Command program) {
  const Command command =
      program.subcommand("replay", "Put the archive through the pipeline again");
  auto& plan = command.arguments<ReplayPlan>();
  add_time_options(command, plan.scope);
  add_sender_options(command, plan.scope);
  command.option("--mapping", plan.mapping,
                 "Parse one source's original payloads again, with this mapping");
  command.flag("--replace", plan.replace, "Overwrite values that are stored");
  action_with_settings(command,
                       [&plan](const Settings& settings) { return replay(settings, plan); });
}

}  // namespace waybill::cloud
