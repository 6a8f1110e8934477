#include "edge/buffer/sqlite.hpp"

#include <sqlite3.h>

namespace waybill::edge::sqlite {
namespace {

Failure::Kind kind_of(int code) {
  switch (code & 0xFF) {
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
    // Our statements are right, so this is a table or a column that the file has lost.
    case SQLITE_ERROR:
      return Failure::Kind::damaged;
    case SQLITE_FULL:
      return Failure::Kind::full;
    case SQLITE_BUSY:
      return Failure::Kind::locked;
    default:
      return Failure::Kind::other;
  }
}

void check(sqlite3* connection, int code) {
  if (code != SQLITE_OK) throw Failure(kind_of(code), sqlite3_errmsg(connection));
}

}  // namespace

Query::Query(sqlite3_stmt* statement) : statement_(statement, sqlite3_reset) {}

bool Query::next() {
  const int code = sqlite3_step(statement_.get());
  if (code != SQLITE_ROW && code != SQLITE_DONE) check(sqlite3_db_handle(statement_.get()), code);
  return code == SQLITE_ROW;
}

std::int64_t Query::integer(int column) const {
  return sqlite3_column_int64(statement_.get(), column);
}

std::string_view Query::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
  return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

void Query::bind(std::int64_t value) {
  check(sqlite3_db_handle(statement_.get()), sqlite3_bind_int64(statement_.get(), ++bound_, value));
}

void Query::bind(std::string_view bytes) {
  check(sqlite3_db_handle(statement_.get()),
        sqlite3_bind_blob64(statement_.get(), ++bound_, bytes.empty() ? "" : bytes.data(),
                            bytes.size(), SQLITE_STATIC));
}

Database::Database(const std::filesystem::path& file, const std::string& vfs)
    : connection_(nullptr, sqlite3_close_v2) {
  sqlite3* opened = nullptr;
  const int code = sqlite3_open_v2(file.c_str(), &opened,
                                   SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
                                   vfs.empty() ? nullptr : vfs.c_str());
  connection_.reset(opened);
  if (code != SQLITE_OK) throw Failure(Failure::Kind::other, sqlite3_errmsg(opened));
}

void Database::run_script(const std::string& sql) {
  check(connection_.get(), sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

std::int64_t Database::integer(const char* sql) {
  Query row = query(sql);
  return row.next() ? row.integer(0) : 0;
}

void Database::roll_back() {
  if (sqlite3_get_autocommit(connection_.get()) == 0) {
    sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
  }
}

sqlite3_stmt* Database::prepared(const char* sql) {
  if (const auto found = statements_.find(sql); found != statements_.end()) {
    return found->second.get();
  }
  sqlite3_stmt* statement = nullptr;
  check(connection_.get(), sqlite3_prepare_v3(connection_.get(), sql, -1, SQLITE_PREPARE_PERSISTENT,
                                              &statement, nullptr));
  statements_.emplace(sql, Statement(statement, sqlite3_finalize));
  return statement;
}

}  // namespace waybill::edge::sqlite
