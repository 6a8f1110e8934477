#include "cloud/unpack/enrolment_history.hpp"

#include "cloud/storage/postgres.hpp"

namespace waybill::cloud {
namespace {

EnrolmentHistory history_of(const pg::Rows& rows) {
  EnrolmentHistory history;
  for (const pg::Row row : rows) {
    history.add(row[0].string(), row[1].optional_time().value_or(Time::min()),
                {true, row[2].texts(), row[3].texts(), row[4].optional_time()});
  }
  return history;
}

}  // namespace

void EnrolmentHistory::add(const std::string& gateway, Time since, Enrolment enrolment) {
  versions_[gateway][since] = std::move(enrolment);
}

const Enrolment& EnrolmentHistory::at(const Provenance& provenance) const {
  static const Enrolment unknown;
  const auto gateway = versions_.find(provenance.gateway);
  if (gateway == versions_.end()) return unknown;
  const auto next = gateway->second.upper_bound(provenance.received_at);
  return next == gateway->second.begin() ? unknown : std::prev(next)->second;
}

EnrolmentHistory read_enrolment_history(pg::Connection& db, const std::set<std::string>& gateways) {
  return history_of(db.execute(R"(
      SELECT name, nullif(since, min(since) OVER (PARTITION BY name)),
             e.vehicles, e.feeds, e.revoked_at
      FROM enrolments e JOIN gateways USING (name) WHERE name = ANY ($1::text[]) ORDER BY e.since)",
                               {std::vector<std::string>(gateways.begin(), gateways.end())}));
}

EnrolmentHistory read_enrolment_history(pg::Connection& db) {
  return history_of(
      db.execute("SELECT name, since, vehicles, feeds, revoked_at FROM enrolments ORDER BY since"));
}

}  // namespace waybill::cloud
