#include "cloud/replay/republisher.hpp"

#include "cloud/replay/correction.hpp"
#include "cloud/stages/progress.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::cloud {
namespace {

constexpr std::size_t records_in_a_round = 100'000;

}  // namespace

Republisher::Republisher(const KafkaSettings& kafka, pg::Connection& db)
    : db_(db),
      admin_(kafka),
      producer_(kafka),
      publish_([this](const kafka::Outgoing& record) { producer_.send(record); }) {}

void Republisher::correct(const Batch& batch, const Provenance& provenance,
                          const std::vector<std::string>& mended) {
  if (batch.records.empty() && mended.empty()) return;
  publish_correction(batch, provenance, mended, publish_);
  repeat(batch, provenance, mended, wall_clock());
}

void Republisher::repeat(const Batch& batch, const Provenance& provenance,
                         const std::vector<std::string>& mended, Time corrected_at) {
  Dispatch dispatch(publish_);
  dispatch.add(batch, provenance);
  dispatch.flush();
  current_.mended.insert(current_.mended.end(), mended.begin(), mended.end());
  current_.mended_at.resize(current_.mended.size(), corrected_at);
  corrected_records_ += batch.records.size() + mended.size();
  if (corrected_records_ >= records_in_a_round) pace();
}

void Republisher::pace() {
  producer_.flush();
  current_.for_load = ends_of(admin_, {topics::telemetry, topics::dlq});
  current_.for_window = ends_of(admin_, {topics::transit});
  await(previous_);
  previous_ = std::exchange(current_, {});
  corrected_records_ = 0;
}

void Republisher::finish() {
  pace();
  await(std::exchange(previous_, {}));
}

void Republisher::await(const Round& round) {
  wait_for_stage(db_, "load", round.for_load);
  wait_for_stage(db_, "window", round.for_window);
  if (round.mended.empty()) return;
  db_.execute(R"(
      UPDATE dead_letters d SET replayed_at = m.at
      FROM (SELECT identity, min(at) AS at
            FROM unnest($1::text[], $2::timestamptz[]) AS given (identity, at) GROUP BY identity) m
      WHERE d.identity = m.identity AND d.replayed_at IS NULL)",
              {round.mended, round.mended_at});
}

}  // namespace waybill::cloud
