#pragma once

#include <span>

#include "cloud/storage/postgres.hpp"
#include "shared/runtime/embedded_file.hpp"

namespace waybill::cloud {

/// cloud/migrations/NNNN_name.sql, in order.
std::span<const EmbeddedFile> migration_files();

/// Applies each migration that the database lacks, each whole or not at all. Any number of
/// programs may call it at once. Throws ConfigError if the database is newer than this program.
void migrate(pg::Connection& db);

/// Throws ConfigError, with the remedy, unless the database has exactly this program's migrations.
void require_current_schema(pg::Connection& db);

/// A connection to a database that has passed `require_current_schema`.
pg::Connection open_database(const std::string& url);

}  // namespace waybill::cloud
