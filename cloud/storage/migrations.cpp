#include "cloud/storage/migrations.hpp"

#include "shared/model/text.hpp"
#include "shared/runtime/config_error.hpp"
#include "shared/runtime/log.hpp"

namespace waybill::cloud {
namespace {

std::vector<EmbeddedFile> missing_migrations(pg::Connection& db) {
  const auto known = migration_files();
  std::vector<EmbeddedFile> missing(known.begin(), known.end());
  if (!db.execute("SELECT to_regclass('schema_migrations')")[0][0]) return missing;

  for (const pg::Row row : db.execute("SELECT name FROM schema_migrations")) {
    const std::string_view name = row[0].text();
    if (std::erase_if(missing, [&](const EmbeddedFile& file) { return file.name == name; }) == 0) {
      throw ConfigError("the database is newer than this program: it has the migration " +
                        quoted(name) + "; upgrade waybill");
    }
  }
  return missing;
}

}  // namespace

void migrate(pg::Connection& db) {
  for (;;) {
    pg::Transaction transaction(db);
    db.script("SELECT pg_advisory_xact_lock(hashtext('waybill migrations'))");
    const auto missing = missing_migrations(db);
    if (missing.empty()) return;

    const EmbeddedFile& next = missing.front();
    db.script(R"(CREATE TABLE IF NOT EXISTS schema_migrations (
                   name text PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now()))");
    try {
      db.script(std::string(next.text));
    } catch (const pg::Error& error) {
      throw pg::Error(fmt::format("migration {}: {}", next.name, error.what()), error.sqlstate());
    }
    db.execute("INSERT INTO schema_migrations (name) VALUES ($1)", {next.name});
    transaction.commit();
    log::info("applied the migration {}", next.name);
  }
}

void require_current_schema(pg::Connection& db) {
  if (const auto missing = missing_migrations(db); !missing.empty()) {
    throw ConfigError(fmt::format("the database lacks the migration {}; run `waybill setup`",
                                  missing.front().name));
  }
}

pg::Connection open_database(const std::string& url) {
  pg::Connection db(url);
  require_current_schema(db);
  return db;
}

}  // namespace waybill::cloud
