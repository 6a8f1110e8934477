#include "cloud/stages/offsets.hpp"

#include "cloud/storage/topics.hpp"
#include "shared/runtime/log.hpp"
#include "shared/runtime/metrics.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::cloud {
namespace {

metrics::Gauge lag_gauge(const std::string& stage, const kafka::Partition& partition) {
  return {"waybill_stage_lag_messages",
          "Kafka records that this worker has yet to process",
          {{"stage", stage},
           {"topic", partition.topic},
           {"partition", std::to_string(partition.index)}}};
}

metrics::Counter gap_counter(const std::string& stage) {
  return {"waybill_stage_gaps_total", "Times that records left Kafka unread", {{"stage", stage}}};
}

}  // namespace

void Offsets::release() {
  for (const auto& [partition, place] : places_) lag_gauge(stage_, partition).set(0);
  places_.clear();
  published_.clear();
}

kafka::Positions Offsets::claim(const std::vector<kafka::Partition>& partitions,
                                kafka::Consumer& consumer) {
  release();
  gap_counter(stage_).add(0);  // Prometheus sees no increase in a series that starts at one.
  owner_ = static_cast<std::int64_t>(random_id());
  kafka::Positions positions;
  for (const kafka::Partition& partition : partitions) {
    const pg::Rows rows = db_.execute(R"(
        INSERT INTO stage_offsets (stage, topic, partition, owner) VALUES ($1, $2, $3, $4)
        ON CONFLICT (stage, topic, partition) DO UPDATE SET owner = $4, seen_at = now()
        RETURNING next_offset, last_timestamp)",
                                      {stage_, partition.topic, partition.index, owner_});
    const kafka::Extent extent = consumer.extent(partition);
    Place& place = places_[partition];
    place = {rows[0][0].integer(), rows[0][1].optional_time(), extent.end};

    if (place.next > extent.end) skip_gap(partition, place, 0);
    if (place.next < extent.first) skip_gap(partition, place, extent.first);
    place.verified = place.next == extent.first || !place.last_timestamp;
    positions[partition] = place.verified ? place.next : place.next - 1;
  }
  return positions;
}

bool Offsets::is_new(const kafka::Message& message) {
  const auto found = places_.find(message.partition);
  if (found == places_.end()) return false;
  Place& place = found->second;
  if (place.verified) return true;
  if (message.offset != place.next - 1 || message.timestamp != place.last_timestamp) {
    skip_gap(message.partition, place, 0);
    throw std::runtime_error("reading " + message.partition.topic + " again from its start");
  }
  place.verified = true;
  return false;
}

// Going back means that the log was replaced. Reading it all is safe, as repeats change nothing.
void Offsets::skip_gap(const kafka::Partition& partition, Place& place, kafka::Offset resume_at) {
  const bool replaced = resume_at < place.next;
  const Place resumed{.next = resume_at, .end = place.end};
  pg::Transaction transaction(db_);
  if (partition.topic != topics::live) {  // Latest values are all in the shipments too.
    db_.execute(
        R"(
        INSERT INTO stage_gaps (stage, topic, partition, cause, first_offset, last_offset, after)
        VALUES ($1, $2, $3, $4, $5, $6, $7))",
        {stage_, partition.topic, partition.index, replaced ? "replaced" : "retention", place.next,
         replaced ? std::nullopt : std::optional(resume_at - 1), place.last_timestamp});
    log::error("{}: partition {} of {} {} at offset {}; see `waybill audit`", stage_,
               partition.index, partition.topic,
               replaced ? "was replaced while this stage was" : "lost unread records to retention",
               place.next);
    gap_counter(stage_).add();
  }
  save({{partition, resumed}});
  transaction.commit();
  place = resumed;
}

void Offsets::advance(std::span<const kafka::Message> messages) {
  Places moved;
  for (const kafka::Message& message : messages) {
    Place& place = moved[message.partition];
    place.next = message.offset + 1;
    place.last_timestamp = message.timestamp;
  }
  for (auto& [partition, place] : moved) {
    place.end = std::max(place.next, places_.at(partition).end);
    place.verified = true;
  }
  save(moved);
  for (const auto& [partition, place] : moved) places_[partition] = place;
}

void Offsets::check_in(kafka::Consumer& consumer) {
  kafka::Positions positions;
  for (auto& [partition, place] : places_) {
    place.end = std::max(place.next, consumer.known_end(partition).value_or(place.end));
    lag_gauge(stage_, partition).set(static_cast<double>(place.end - place.next));
    positions[partition] = place.next;
  }
  save(places_);
  if (positions != published_) consumer.publish_positions(positions);
  published_ = std::move(positions);
}

void Offsets::save(const Places& places) {
  pg::Array topics(pg::Type::text);
  pg::Array indexes(pg::Type::int4);
  pg::Array nexts(pg::Type::int8);
  pg::Array timestamps(pg::Type::timestamptz);
  pg::Array ends(pg::Type::int8);
  for (const auto& [partition, place] : places) {
    topics.text(partition.topic);
    indexes.int4(partition.index);
    nexts.int8(place.next);
    timestamps.time(place.last_timestamp);
    ends.int8(place.end);
  }
  const pg::Rows saved = db_.execute(R"(
      UPDATE stage_offsets o
      SET next_offset = n.next_offset, last_timestamp = n.last_timestamp,
          end_offset = n.end_offset, seen_at = now()
      FROM unnest($3::text[], $4::int4[], $5::int8[], $6::timestamptz[], $7::int8[])
           AS n(topic, partition, next_offset, last_timestamp, end_offset)
      WHERE o.stage = $1 AND o.owner = $2 AND o.topic = n.topic AND o.partition = n.partition)",
                                     {stage_, owner_, topics, indexes, nexts, timestamps, ends});
  if (saved.affected() != places.size()) {
    throw std::runtime_error("another worker has taken over a partition");
  }
}

}  // namespace waybill::cloud
