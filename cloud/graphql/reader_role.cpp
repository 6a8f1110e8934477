#include "cloud/graphql/reader_role.hpp"

#include "shared/runtime/log.hpp"

namespace waybill::cloud {
namespace {

struct Role {
  std::string name;
  std::string identifier;  ///< Quoted for SQL.
  bool exists;
};

Role find_role(pg::Connection& db) {
  const pg::Rows rows = db.execute(R"(
      SELECT name, quote_ident(name), EXISTS (SELECT FROM pg_roles WHERE rolname = name)
      FROM (SELECT ('waybill_reader_' || current_database())::name AS name) wanted)");
  return {rows[0][0].string(), rows[0][1].string(), rows[0][2].flag()};
}

/// False if the account may not.
bool try_script(pg::Connection& db, const std::string& sql) try {
  db.script(sql);
  return true;
} catch (const pg::Error& error) {
  constexpr std::string_view insufficient_privilege = "42501";
  if (error.sqlstate() != insufficient_privilege) throw;
  return false;
}

}  // namespace

void set_up_reader_role(pg::Connection& db) {
  // Two grants at once on one object would fail.
  db.script("SELECT pg_advisory_lock(hashtext('waybill reader role'))");
  const Role role = find_role(db);
  if (role.exists ||
      try_script(
          db, fmt::format("CREATE ROLE {0} NOLOGIN; GRANT {0} TO CURRENT_USER", role.identifier))) {
    try_script(db, fmt::format("GRANT USAGE ON SCHEMA api TO {0}; "
                               "GRANT SELECT ON ALL TABLES IN SCHEMA api TO {0}",
                               role.identifier));
  }
  db.script("SELECT pg_advisory_unlock(hashtext('waybill reader role'))");
}

std::optional<std::string> usable_reader_role(pg::Connection& db) {
  const Role role = find_role(db);
  const pg::Transaction never_committed(db);
  if (role.exists && try_script(db, fmt::format("SET LOCAL ROLE {}; TABLE api.vehicles LIMIT 0",
                                                role.identifier))) {
    return role.name;
  }
  log::warn(
      "graphql: there is no read-only role to take, so only read-only transactions guard the data; "
      "have an administrator run `CREATE ROLE {0}; GRANT {0} TO <this account>`, then run "
      "`waybill setup`",
      role.identifier);
  return std::nullopt;
}

}  // namespace waybill::cloud
