#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cloud/storage/topics.hpp"
#include "shared/model/records.hpp"

namespace waybill::cloud {

namespace pg {
class Connection;
}

/// What a gateway may report. By default it is unknown, and may report nothing.
struct Enrolment {
  bool known = false;
  std::vector<std::string> vehicles;  ///< Globs.
  std::vector<std::string> feeds;     ///< Globs of source names.
  std::optional<Time> revoked_at;
};

/// An entry for each of the names, enrolled or not.
std::map<std::string, Enrolment> read_enrolments(pg::Connection& db,
                                                 const std::set<std::string>& gateways);

/// Why nothing that the gateway sent at that time counts, if that is so.
std::optional<Error> check_gateway(const Enrolment& enrolment, const Provenance& provenance);

/// A feed chooses its vehicles' ids, which must not pass for those of a fleet or of another feed.
/// So each that the gateway was not enrolled for by name becomes `<source>:<id>`: `*` names none.
void qualify_feed_vehicles(Batch& batch, const Enrolment& enrolment);

/// Decides which records of one batch go on. It reads no clock, so a replay decides the same.
/// It borrows its arguments.
class Admission {
 public:
  Admission(const Enrolment& enrolment, const Provenance& provenance, const Batch& batch);

  /// Why the record is a dead letter, if it is.
  std::optional<Error> check(const Reading& reading);

  /// For each kind of transit record.
  template <class Record>
  std::optional<Error> check(const Record& record) const {
    if (!is_enrolled_feed_) return not_enrolled("feed", source_);
    if constexpr (requires { check_time(record.measured_at, record.stamp); }) {
      return check_time(record.measured_at, record.stamp);
    } else {
      return record.stamp.accepted_at == Time{} ? std::optional(no_clock()) : std::nullopt;
    }
  }

 private:
  std::optional<Error> check_time(Time measured_at, const Stamp& stamp) const;
  Error not_enrolled(std::string_view what, std::string_view name) const;
  static Error no_clock();

  const Enrolment& enrolment_;
  const Provenance& provenance_;
  std::string_view source_;
  bool is_enrolled_feed_;
  bool admits_any_vehicle_;
  std::string admitted_vehicle_;  ///< The last one, as readings come grouped by vehicle.
};

}  // namespace waybill::cloud
