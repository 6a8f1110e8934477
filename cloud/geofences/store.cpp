#include "cloud/geofences/store.hpp"

#include "shared/model/text.hpp"

namespace waybill::cloud {
namespace {

/// Holds off every other change until the transaction ends.
Time begin_change(pg::Connection& db) {
  return db.execute("SELECT change_rules()")[0][0].time();
}

}  // namespace

Result<std::size_t> add_geofences(pg::Connection& db, std::span<const Geofence> geofences,
                                  IfTaken if_taken) {
  pg::Array names(pg::Type::text);
  pg::Array features(pg::Type::text);
  for (const Geofence& geofence : geofences) {
    names.text(geofence.name);
    features.text(to_geojson(geofence));
  }

  pg::Transaction transaction(db);
  const Time now = begin_change(db);
  const pg::Rows replaced = db.execute(
      R"(UPDATE geofence_shapes s SET removed_at = $3
         FROM unnest($1::text[], $2::text[]) AS given (name, feature)
         WHERE s.name = given.name AND removed_at IS NULL AND s.feature <> given.feature::jsonb
         RETURNING s.name)",
      {names, features, now});
  if (!replaced.empty() && if_taken == IfTaken::refuse) {
    return Error{"a different geofence is already named " + quoted(replaced[0][0].text())};
  }
  const pg::Rows added = db.execute(
      R"(INSERT INTO geofence_shapes (name, feature, set_at)
         SELECT name, feature::jsonb, $3 FROM unnest($1::text[], $2::text[]) AS given (name, feature)
         ON CONFLICT DO NOTHING)",
      {names, features, now});
  if (added.affected() > 0) transaction.commit();
  return added.affected();
}

std::optional<Error> remove_geofences(pg::Connection& db, const std::vector<std::string>& names) {
  const auto unknown = [](std::string_view name) {
    return Error{"no geofence is named " + quoted(name)};
  };
  for (const std::string& name : names) {
    if (!is_name(name)) return unknown(name);
  }
  pg::Transaction transaction(db);
  const pg::Rows missing = db.execute(
      R"(WITH removed AS (UPDATE geofence_shapes SET removed_at = $2
                          WHERE name = ANY ($1::text[]) AND removed_at IS NULL RETURNING name)
         SELECT unnest($1::text[]) EXCEPT SELECT name FROM removed)",
      {names, begin_change(db)});
  if (!missing.empty()) return unknown(missing[0][0].text());
  transaction.commit();
  return std::nullopt;
}

}  // namespace waybill::cloud
