#include "cloud/admin/audit.hpp"

#include <fmt/core.h>

#include "cloud/ledger/audit_report.hpp"
#include "cloud/ledger/ledger_store.hpp"
#include "cloud/settings/settings.hpp"
#include "cloud/storage/migrations.hpp"
#include "shared/runtime/log.hpp"

namespace waybill::cloud {
namespace {

struct AuditArguments {
  bool json = false;
  bool close_gaps = false;
};

std::vector<Gap> read_gaps(pg::Connection& db) {
  std::vector<Gap> gaps;
  for (const pg::Row row : db.execute(R"(
           SELECT stage, topic, partition, first_offset, last_offset, after, found_at
           FROM stage_gaps WHERE closed_at IS NULL ORDER BY id)")) {
    gaps.push_back({.stage = row[0].string(),
                    .topic = row[1].string(),
                    .partition = row[2].integer(),
                    .first_offset = row[3].integer(),
                    .last_offset = row[4] ? std::optional(row[4].integer()) : std::nullopt,
                    .after = row[5].optional_time(),
                    .found_at = row[6].time()});
  }
  return gaps;
}

int audit(const Settings& settings, const AuditArguments& arguments) {
  pg::Connection db = open_database(settings.postgres_url);
  if (arguments.close_gaps) {
    const pg::Rows closed =
        db.execute("UPDATE stage_gaps SET closed_at = now() WHERE closed_at IS NULL");
    log::info("gaps closed: {}", closed.affected());
  }
  const WholeLedger ledger = read_ledger(db);
  AuditReport report = audit_ledger(ledger.runs, ledger.vanished);
  report.gaps = read_gaps(db);
  fmt::print("{}", arguments.json ? to_json(report) : to_text(report));
  return report.passes() ? 0 : 1;
}

}  // namespace

void define_audit(Command program) {
  const Command command = program.subcommand("audit", "Check that every record is accounted for");
  auto& arguments = command.arguments<AuditArguments>();
  command.flag("--json", arguments.json, "Print JSON");
  command.flag("--close-gaps", arguments.close_gaps,
               "First close the gaps in Kafka, once they are replayed or given up");
  action_with_settings(
      command, [&arguments](const Settings& settings) { return audit(settings, arguments); });
}

}  // namespace waybill::cloud
