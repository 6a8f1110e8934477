#pragma once

#include <map>
#include <span>

#include "cloud/storage/kafka.hpp"
#include "cloud/storage/postgres.hpp"

namespace waybill::cloud {

/// A worker's place in the partitions that it owns, kept in `stage_offsets`. Every method throws
/// std::runtime_error when the worker must start afresh.
class Offsets {
 public:
  Offsets(pg::Connection& db, std::string stage) : db_(db), stage_(std::move(stage)) {}
  ~Offsets() { release(); }

  /// Takes the partitions over, so that no former owner can commit, and says where to read from.
  /// What retention has taken is recorded as a gap.
  kafka::Positions claim(const std::vector<kafka::Partition>& partitions,
                         kafka::Consumer& consumer);
  bool empty() const { return places_.empty(); }

  /// Reading resumes one record early, to see that the log is still the one that was read before.
  /// This takes that record, and returns false for it.
  bool is_new(const kafka::Message& message);

  /// Moves past the messages, in the open transaction. Throws if another worker has taken over.
  void advance(std::span<const kafka::Message> messages);
  /// Shows that the worker is alive, and how far behind. Throws as `advance` does.
  void check_in(kafka::Consumer& consumer);

 private:
  struct Place {
    kafka::Offset next = 0;
    std::optional<Time> last_timestamp;
    kafka::Offset end = 0;
    bool verified = false;
  };
  using Places = std::map<kafka::Partition, Place>;

  void release();
  void save(const Places& places);
  void skip_gap(const kafka::Partition& partition, Place& place, kafka::Offset resume_at);

  pg::Connection& db_;
  std::string stage_;
  std::int64_t owner_ = 0;
  Places places_;
  kafka::Positions published_;
};

}  // namespace waybill::cloud
