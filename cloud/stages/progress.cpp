#include "cloud/stages/progress.hpp"

#include <thread>

#include "shared/runtime/log.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::cloud {

using namespace std::chrono_literals;

kafka::Positions ends_of(kafka::Admin& admin, const std::vector<std::string>& topics) {
  kafka::Cluster cluster = admin.describe();
  kafka::Positions ends;
  for (const std::string& topic : topics) {
    for (int index = 0; index < cluster.topics[topic].partitions; ++index) {
      const kafka::Extent extent = admin.extent({topic, index});
      if (extent.end > extent.first) ends[{topic, index}] = extent.end;
    }
  }
  return ends;
}

void wait_for_stage(pg::Connection& db, const std::string& stage, const kafka::Positions& ends,
                    const std::function<void()>& meanwhile) {
  pg::Array topics(pg::Type::text);
  pg::Array indexes(pg::Type::int4);
  pg::Array offsets(pg::Type::int8);
  for (const auto& [partition, end] : ends) {
    topics.text(partition.topic);
    indexes.int4(partition.index);
    offsets.int8(end);
  }
  std::int64_t behind_before = -1;
  Duration moved_at{};
  bool has_warned = false;
  for (;; std::this_thread::sleep_for(25ms)) {
    const pg::Rows rows = db.execute(R"(
        SELECT coalesce(sum(greatest(wanted - coalesce(next_offset, 0), 0)), 0)
        FROM unnest($2::text[], $3::int4[], $4::int8[]) AS e(topic, partition, wanted)
        LEFT JOIN (SELECT * FROM stage_offsets WHERE stage = $1) o USING (topic, partition))",
                                     {stage, topics, indexes, offsets});
    const std::int64_t behind = rows[0][0].integer();
    if (behind == 0) return;
    if (std::exchange(behind_before, behind) != behind) moved_at = boot_clock();
    if (boot_clock() - moved_at > 1min) {
      throw std::runtime_error(fmt::format(
          "the stage {} has got no further for a minute, with {} Kafka records to go; it will "
          "take them up when it runs",
          stage, behind));
    }
    if (boot_clock() - moved_at > 10s && !std::exchange(has_warned, true)) {
      log::warn("waiting for the stage {}; is it running?", stage);
    }
    if (meanwhile) meanwhile();
  }
}

}  // namespace waybill::cloud
