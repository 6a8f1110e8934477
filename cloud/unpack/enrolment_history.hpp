#pragma once

#include "cloud/unpack/admission.hpp"

namespace waybill::cloud {

/// What gateways have been enrolled for, and when.
class EnrolmentHistory {
 public:
  /// From `since` until the gateway's next. Of two at one instant, the one added last holds.
  void add(const std::string& gateway, Time since, Enrolment enrolment);

  /// The enrolment in force when something arrived. Before the first, the gateway is unknown.
  const Enrolment& at(const Provenance& provenance) const;

 private:
  std::map<std::string, std::map<Time, Enrolment>> versions_;
};

/// For a first pass over what has arrived. A gateway's first enrolment holds for all earlier times,
/// so that a bridge's slow clock cannot turn a new gateway away.
EnrolmentHistory read_enrolment_history(pg::Connection& db, const std::set<std::string>& gateways);

/// For a replay, in which what came before its gateway was enrolled stays refused.
EnrolmentHistory read_enrolment_history(pg::Connection& db);

}  // namespace waybill::cloud
