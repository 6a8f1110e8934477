#include "cloud/notify/fleet_gauges.hpp"

#include "shared/runtime/metrics.hpp"

namespace waybill::cloud {

void update_fleet_gauges(pg::Connection& db, Duration silent_after) {
  const pg::Rows rows = db.execute(R"(
      SELECT * FROM
        (SELECT coalesce(sum(delivered), 0), coalesce(sum(buffered), 0), coalesce(sum(evicted), 0),
                coalesce(sum(unaccounted), 0), count(*) FILTER (WHERE vanished)
         FROM ledger_summary) ledger,
        (SELECT count(*) FILTER (WHERE NOT is_silent), count(*) FILTER (WHERE is_silent),
                count(*) FILTER (WHERE is_silent IS NULL), coalesce(sum(backlog_bytes), 0)
         FROM (SELECT backlog_bytes,
                      CASE WHEN last_contact_at IS NOT NULL
                           THEN $1::interval > '0' AND last_contact_at < now() - $1::interval
                      END AS is_silent
               FROM gateways LEFT JOIN gateway_contacts ON gateway_id = name
               WHERE revoked_at IS NULL) contacts) gateways,
        (SELECT count(*) FROM stage_gaps WHERE closed_at IS NULL) gaps)",
                                   {silent_after});
  int column = 0;
  const auto set_next = [&](const char* name, const char* help,
                            const metrics::Labels& labels = {}) {
    metrics::Gauge(name, help, labels).set(static_cast<double>(rows[0][column++].integer()));
  };
  for (const char* state : {"delivered", "buffered", "evicted", "unaccounted"}) {
    set_next("waybill_ledger_records", "What became of the records that gateways accepted",
             {{"state", state}});
  }
  set_next("waybill_ledger_vanished_runs", "Runs whose buffer vanished before it was empty");
  for (const char* state : {"heard", "silent", "never_heard"}) {
    set_next("waybill_gateways", "Gateways that are not revoked", {{"state", state}});
  }
  set_next("waybill_gateways_backlog_bytes", "What gateways held at their last contact");
  set_next("waybill_open_gaps", "Stretches of Kafka that were lost unread and not yet replayed");
}

}  // namespace waybill::cloud
