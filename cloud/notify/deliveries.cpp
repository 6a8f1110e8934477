#include "cloud/notify/deliveries.hpp"

namespace waybill::cloud {
namespace {

constexpr std::size_t most_routed_at_once = 5'000;
constexpr std::int64_t most_in_digest = 1'000;

}  // namespace

bool route_alerts(pg::Connection& db, std::span<const Channel> channels) {
  if (db.execute("SELECT FROM alerts WHERE NOT routed LIMIT 1").empty()) return false;
  pg::Transaction transaction(db);
  const pg::Rows alerts = db.execute(
      R"(UPDATE alerts SET routed = true
         WHERE id = ANY (ARRAY(SELECT id FROM alerts WHERE NOT routed
                               ORDER BY created_at LIMIT $1 FOR UPDATE SKIP LOCKED))
         RETURNING id, type, coalesce(vehicle_id, subject))",
      {most_routed_at_once});
  std::vector<std::string> ids;
  std::vector<std::string> names;
  for (const pg::Row alert : alerts) {
    for (const Channel& channel : channels) {
      if (!channel.takes(alert[1].text(), alert[2].text())) continue;
      ids.push_back(alert[0].string());
      names.push_back(channel.name);
    }
  }
  db.execute(R"(INSERT INTO deliveries (id, alert, channel, due_at)
                SELECT natural_id(r.alert, r.channel), a.id, r.channel, least(a.raised_at, now())
                FROM unnest($1::text[], $2::text[]) AS r (alert, channel)
                JOIN alerts a ON a.id = r.alert::uuid)",
             {ids, names});
  transaction.commit();
  return !alerts.empty();
}

bool Deliveries::claim() {
  return db_
      .execute("SELECT pg_try_advisory_lock(hashtext('waybill channel'), hashtext($1))",
               {channel_.name})[0][0]
      .flag();
}

void Deliveries::compose() {
  const pg::Rows counts = db_.execute(
      R"(SELECT (SELECT count(*) FROM (SELECT FROM deliveries
                                       WHERE channel = $1 AND message IS NULL LIMIT $2) w),
                count(DISTINCT message), count(*) FILTER (WHERE message <> id) > 0
         FROM deliveries WHERE channel = $1 AND composed_at > now() - interval '1 minute')",
      {channel_.name, most_in_digest});
  const std::int64_t waiting = counts[0][0].integer();
  const bool is_flood = waiting + counts[0][1].integer() > channel_.max_per_minute;
  const bool had_digest = counts[0][2].flag();
  if (waiting == 0 || (is_flood && had_digest && waiting < most_in_digest)) return;
  // One alert is no digest: it waits for another, or for the flood to pass.
  if (is_flood && waiting == 1) return;

  db_.execute(
      R"(WITH chosen AS (SELECT id FROM deliveries WHERE channel = $1 AND message IS NULL
                         ORDER BY due_at LIMIT $2),
              digest AS MATERIALIZED (SELECT gen_random_uuid() AS key)
         UPDATE deliveries
         SET message = CASE WHEN $3 THEN (SELECT key FROM digest) ELSE id END, composed_at = now()
         WHERE id IN (SELECT id FROM chosen))",
      {channel_.name, waiting, is_flood});
}

std::optional<Deliveries::Due> Deliveries::next_due() {
  const pg::Rows rows = db_.execute(
      R"(SELECT d.message, d.composed_at, d.attempts, d.id, a.id, a.type, a.vehicle_id, a.subject,
                a.summary, a.happened_at, a.raised_at, a.latitude, a.longitude, a.details
         FROM deliveries d JOIN alerts a ON a.id = d.alert
         WHERE d.state = 'pending' AND d.message = (
           SELECT message FROM deliveries
           WHERE channel = $1 AND state = 'pending' AND message IS NOT NULL AND due_at <= now()
           ORDER BY attempts, due_at LIMIT 1)
         ORDER BY a.happened_at, a.id)",
      {channel_.name});
  if (rows.empty()) return std::nullopt;
  Due due{{.key = rows[0][0].string(), .composed_at = rows[0][1].time()}, rows[0][2].integer()};
  for (const pg::Row row : rows) {
    due.message.alerts.push_back({.key = row[3].string(),
                                  .id = row[4].string(),
                                  .type = row[5].string(),
                                  .vehicle_id = row[6].string(),
                                  .subject = row[7].string(),
                                  .summary = row[8].string(),
                                  .happened_at = row[9].time(),
                                  .raised_at = row[10].time(),
                                  .latitude = row[11].optional_number(),
                                  .longitude = row[12].optional_number(),
                                  .details = row[13].string()});
  }
  return due;
}

void Deliveries::mark_sent(const Message& message) {
  db_.execute(R"(UPDATE deliveries SET state = 'sent', sent_at = now(), attempts = attempts + 1
                 WHERE message = $1 AND state = 'pending')",
              {message.key});
}

bool Deliveries::retry_later(const Message& message, const std::string& error, Duration wait) {
  const pg::Rows rows = db_.execute(
      R"(UPDATE deliveries
         SET attempts = attempts + 1, last_error = $2, due_at = now() + $3::interval,
             state = CASE WHEN composed_at + $4::interval < now() THEN 'failed' ELSE state END
         WHERE message = $1 AND state = 'pending' RETURNING state = 'pending')",
      {message.key, error, wait, channel_.give_up_after});
  return rows.empty() || rows[0][0].flag();
}

void Deliveries::make_all_due() {
  db_.execute(
      "UPDATE deliveries SET due_at = now() WHERE channel = $1 AND state = 'pending' AND due_at > "
      "now()",
      {channel_.name});
}

std::int64_t Deliveries::count_pending() {
  return db_
      .execute("SELECT count(*) FROM deliveries WHERE channel = $1 AND state = 'pending'",
               {channel_.name})[0][0]
      .integer();
}

}  // namespace waybill::cloud
