#pragma once

#include "cloud/storage/kafka.hpp"
#include "cloud/storage/postgres.hpp"
#include "cloud/unpack/routing.hpp"

namespace waybill::cloud {

/// Sends records down the pipeline again. It keeps only a little ahead of the stages, so that live
/// data does not queue behind a whole replay. It borrows the connection.
class Republisher {
 public:
  Republisher(const KafkaSettings& kafka, pg::Connection& db);

  kafka::Producer& producer() { return producer_; }
  const Publish& publish() const { return publish_; }

  /// Publishes a screened batch, archives it as a correction, and marks the dead letters of those
  /// identities as replayed once it is loaded.
  void correct(const Batch& batch, const Provenance& provenance,
               const std::vector<std::string>& mended);
  /// Does the same for a correction that is archived already.
  void repeat(const Batch& batch, const Provenance& provenance,
              const std::vector<std::string>& mended, Time corrected_at);

  /// Call it between rounds of work. It waits until the round before the last is loaded.
  void pace();
  /// Returns once all that was published is in Postgres.
  void finish();

 private:
  struct Round {
    kafka::Positions for_load;
    kafka::Positions for_window;
    std::vector<std::string> mended;
    std::vector<Time> mended_at;
  };

  void await(const Round& round);

  pg::Connection& db_;
  kafka::Admin admin_;
  kafka::Producer producer_;
  Publish publish_;
  Round previous_;
  Round current_;
  std::size_t corrected_records_ = 0;  ///< In this round.
};

}  // namespace waybill::cloud
