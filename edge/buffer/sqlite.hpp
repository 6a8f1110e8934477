#pragma once

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_map>

struct sqlite3;
struct sqlite3_stmt;

/// As much of SQLite as the buffer uses. Every failure throws `Failure`.
namespace waybill::edge::sqlite {

class Failure : public std::runtime_error {
 public:
  enum class Kind { damaged, full, locked, other };

  Failure(Kind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

/// One use of a prepared statement. The bytes that it is given must outlive it.
class Query {
 public:
  explicit Query(sqlite3_stmt* statement);

  /// Moves to the next row, if there is one.
  bool next();
  std::int64_t integer(int column) const;
  /// Valid until `next`.
  std::string_view bytes(int column) const;

  void bind(std::int64_t value);
  void bind(std::string_view bytes);

 private:
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
  int bound_ = 0;
};

class Database {
 public:
  /// An empty `vfs` is the system's.
  Database(const std::filesystem::path& file, const std::string& vfs);

  void run_script(const std::string& sql);

  /// `sql` is a literal: it is prepared once, and can be in one use at a time.
  template <class... Values>
  Query query(const char* sql, const Values&... values) {
    Query query(prepared(sql));
    (query.bind(values), ...);
    return query;
  }
  template <class... Values>
  void run(const char* sql, const Values&... values) {
    query(sql, values...).next();
  }
  /// The first column of the first row, or zero.
  std::int64_t integer(const char* sql);

  /// Ends the open transaction, if a failure has not ended it already. It does not throw.
  void roll_back();

 private:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;
  sqlite3_stmt* prepared(const char* sql);

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::unordered_map<const char*, Statement> statements_;
};

}  // namespace waybill::edge::sqlite
