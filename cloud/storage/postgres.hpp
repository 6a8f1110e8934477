#pragma once

#include <functional>
#include <memory>
#include <stdexcept>

#include "cloud/storage/postgres_values.hpp"

struct pg_conn;
struct pg_result;

namespace waybill::cloud::pg {

/// Any failure of the server or the connection. Its message quotes no row and no password.
class Error : public std::runtime_error {
 public:
  Error(const std::string& message, std::string sqlstate = {})
      : std::runtime_error(message), sqlstate_(std::move(sqlstate)) {}

  /// Empty if the server did not answer.
  const std::string& sqlstate() const { return sqlstate_; }
  /// Whether the values were at fault, so that trying them again cannot help.
  bool is_bad_data() const;

 private:
  std::string sqlstate_;
};

/// One value of a result, valid while its `Rows` lives. All but `text` require it not to be NULL.
class Field {
 public:
  Field(const char* data, std::size_t size) : data_(data), size_(size) {}

  explicit operator bool() const { return data_ != nullptr; }  ///< Whether it is not NULL.
  /// Any type, as Postgres spells it; empty for NULL.
  std::string_view text() const { return {data_, size_}; }
  std::string string() const { return std::string(text()); }
  std::int64_t integer() const;
  double number() const;
  bool flag() const { return text() == "t"; }
  Time time() const;
  std::string bytes() const;                   ///< Of a bytea.
  std::vector<std::string> texts() const;      ///< Of an array of one dimension, without NULLs.
  std::vector<std::int64_t> integers() const;  ///< Likewise.

  std::optional<Time> optional_time() const { return *this ? std::optional(time()) : std::nullopt; }
  std::optional<double> optional_number() const {
    return *this ? std::optional(number()) : std::nullopt;
  }

 private:
  const char* data_;
  std::size_t size_;
};

/// Valid while its `Rows` lives.
class Row {
 public:
  Row(const pg_result* result, int index) : result_(result), index_(index) {}
  Field operator[](int column) const;

  // A row is its own iterator.
  Row operator*() const { return *this; }
  Row& operator++() { return ++index_, *this; }
  bool operator==(const Row&) const = default;

 private:
  const pg_result* result_;
  int index_;
};

class Rows {
 public:
  explicit Rows(pg_result* result);

  std::size_t size() const;
  bool empty() const { return size() == 0; }
  Row operator[](std::size_t index) const { return {result_.get(), static_cast<int>(index)}; }
  Row begin() const { return (*this)[0]; }
  Row end() const { return (*this)[size()]; }

  /// How many rows an INSERT, UPDATE or DELETE touched.
  std::size_t affected() const;
  int columns() const;
  std::string_view column_name(int column) const;

 private:
  std::unique_ptr<pg_result, void (*)(pg_result*)> result_;
};

/// A blocking connection, in UTC, for one thread at a time. Everything throws `Error`. It never
/// reconnects: once it is broken, make another.
class Connection {
 public:
  explicit Connection(const std::string& url);

  /// One statement.
  Rows execute(const std::string& sql, const std::vector<Parameter>& parameters = {});
  /// Any number of statements, without parameters.
  void script(const std::string& sql);
  /// Binary COPY into `target`, such as `stops (id, name)`. Does nothing for no rows.
  void copy(const std::string& target, const CopyRows& rows);
  /// The same for rows that are made as the server stores them: it asks until there are none.
  void copy(const std::string& target, const std::function<std::string_view()>& next_rows);

  int socket() const;
  bool is_broken() const;

 private:
  std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
};

/// Rolls back unless committed.
class Transaction {
 public:
  explicit Transaction(Connection& connection);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  void commit();

 private:
  Connection* open_;
};

}  // namespace waybill::cloud::pg
