#pragma once

#include <unordered_set>

#include "cloud/archive/object_store.hpp"
#include "cloud/storage/postgres.hpp"
#include "cloud/unpack/enrolment_history.hpp"

// The registry is what decides a shipment's results besides its own bytes: enrolments, thresholds,
// geofences and rebuilds, each with its dates. The archive keeps every row that it has ever had.
namespace waybill::cloud {

/// Copies the rows that the archive lacks. It borrows the store.
class RegistryCopier {
 public:
  explicit RegistryCopier(ObjectStore& store);

  /// One small query if nothing has changed.
  void copy(pg::Connection& db);

 private:
  ObjectStore& store_;
  std::unordered_set<std::string> archived_;  ///< Hashes.
  std::string edition_;
};

// These throw std::runtime_error for a damaged object, without which they could admit too much.

/// Adds what the database lacks, and returns how many rows that was.
std::size_t restore_registry(ObjectStore& store, pg::Connection& db);
EnrolmentHistory read_enrolment_history(ObjectStore& store);

}  // namespace waybill::cloud
