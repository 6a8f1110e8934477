#include "cloud/notify/gateway_watch.hpp"

namespace waybill::cloud {

void alert_silent_gateways(pg::Connection& db, Duration silent_after) {
  db.execute(
      R"(SELECT count(raise_alert('gateway_silent', name, extract(epoch FROM last_contact_at)::text,
                                  format('Gateway %s has gone silent', name),
                                  jsonb_build_object('backlog_bytes', backlog_bytes), last_contact_at))
         FROM gateways JOIN gateway_contacts ON gateway_id = name
         WHERE revoked_at IS NULL AND last_contact_at < now() - $1::interval
           AND last_contact_at > (SELECT born_at FROM database_birth)
           AND NOT EXISTS (SELECT FROM alerts
                           WHERE id = natural_id('gateway_silent', name,
                                                 extract(epoch FROM last_contact_at)::text)))",
      {silent_after});
}

void alert_ledger_losses(pg::Connection& db, Duration interval) {
  db.execute(
      R"(SELECT count(raise_alert('data_loss', gateway_id, concat(lost, ' ', vanished),
           format('Gateway %s has lost %s records in all: %s evicted, %s unaccounted for%s',
                  gateway_id, lost, evicted, lost - evicted,
                  CASE WHEN vanished > 0 THEN ', and perhaps more with a buffer that vanished' END),
           jsonb_build_object('lost', lost, 'evicted', evicted, 'unaccounted', lost - evicted,
                              'vanished_runs', vanished)))
         FROM (SELECT gateway_id, sum(evicted + unaccounted) AS lost, sum(evicted) AS evicted,
                      count(*) FILTER (WHERE vanished) AS vanished
               FROM ledger_summary WHERE last_seen_at > (SELECT born_at FROM database_birth)
               GROUP BY gateway_id) ledger,
         LATERAL (SELECT coalesce(max((details -> 'lost')::bigint), 0) AS lost_before,
                         coalesce(max((details -> 'vanished_runs')::bigint), 0) AS vanished_before,
                         max(created_at) AS alerted_at
                  FROM alerts
                  WHERE type = 'data_loss' AND subject = gateway_id AND vehicle_id IS NULL) told
         WHERE lost + vanished > 0 AND (lost > lost_before OR vanished > vanished_before)
           AND (alerted_at IS NULL OR alerted_at < now() - $1::interval))",
      {interval});
}

}  // namespace waybill::cloud
