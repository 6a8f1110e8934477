#include "cloud/api/stage_sampler.hpp"

#include <algorithm>

#include "cloud/api/database_pool.hpp"
#include "cloud/stages/stages.hpp"
#include "cloud/storage/kafka.hpp"
#include "shared/runtime/log.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::cloud::api {
namespace {

using Period = std::chrono::duration<std::int64_t, std::ratio<5>>;

// The ends come from Kafka, as a stage that has stopped no longer says how far behind it is.
void take_sample(pg::Connection& db, kafka::Admin& kafka, Time at, const std::stop_token& stop) {
  std::vector<std::string> topics;
  std::vector<std::int64_t> partitions;
  std::vector<std::int64_t> ends;
  for (const pg::Row row : db.execute("SELECT DISTINCT topic, partition FROM stage_offsets")) {
    if (stop.stop_requested()) return;
    topics.push_back(row[0].string());
    partitions.push_back(row[1].integer());
    ends.push_back(kafka.extent({topics.back(), static_cast<std::int32_t>(partitions.back())}).end);
  }
  db.execute(
      "INSERT INTO stage_samples "
      "SELECT stage, topic, partition, $1, next_offset, greatest(kafka.end_offset, next_offset) "
      "FROM stage_offsets JOIN unnest($2::text[], $3::int8[], $4::int8[]) "
      "  AS kafka(topic, partition, end_offset) USING (topic, partition) "
      "ON CONFLICT DO NOTHING",
      {at, topics, partitions, ends});
}

/// Keeps every sample for an hour, and one a minute for a day.
void thin_samples(pg::Connection& db) {
  db.execute(
      "DELETE FROM stage_samples WHERE sampled_at < now() - interval '1 day' "
      "OR (sampled_at < now() - interval '1 hour' AND extract(second FROM sampled_at) <> 0)");
}

}  // namespace

void sample_stages(const Settings& settings, const std::stop_token& stop) {
  Session session(settings.postgres_url);
  kafka::Admin kafka(settings.kafka, std::chrono::seconds(2));
  Time thinned_at{};
  // Samples fall on the clock's own marks, so that those of several samplers coincide.
  for (Time next = wall_clock();
       pause(std::clamp<Duration>(next - wall_clock(), {}, Period(1)), stop);) {
    const Time at = std::chrono::round<Period>(wall_clock());
    next = at + Period(1);
    try {
      pg::Connection& db = session.db();
      report_health("api", std::nullopt);
      if (std::chrono::abs(at - thinned_at) > std::chrono::minutes(5)) {
        thin_samples(db);
        thinned_at = at;
      }
      // A sample taken well off its mark would give a false rate.
      if (std::chrono::abs(wall_clock() - at) < Duration(500)) take_sample(db, kafka, at, stop);
      next = std::chrono::floor<Period>(wall_clock() + Duration(500)) + Period(1);
    } catch (const kafka::Error& error) {
      log::debug("api: no sample of lag: {}", error.what());
    } catch (const std::runtime_error& error) {
      report_health("api", error.what());
      next = wall_clock() + std::chrono::seconds(1);
    }
  }
}

}  // namespace waybill::cloud::api
