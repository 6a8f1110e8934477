#pragma once

#include <span>

#include "cloud/storage/postgres_values.hpp"

namespace waybill::cloud::pg {

struct Column {
  std::string name;
  Type type;
};

/// `a, b, c`
std::string names_of(std::span<const Column> columns);

/// Many wide rows for one statement, as one array parameter for each column.
class Columns {
 public:
  explicit Columns(std::span<const Column> columns);

  /// Where the next value goes: the columns in turn, row after row.
  Values& next() { return arrays_[written_++ % arrays_.size()]; }

  /// `unnest($1::text[], $2::int8[]) AS n(a, b)`
  const std::string& source() const { return source_; }
  std::vector<Parameter> parameters() const { return {arrays_.begin(), arrays_.end()}; }

 private:
  std::string source_;
  std::vector<Array> arrays_;
  std::size_t written_ = 0;
};

}  // namespace waybill::cloud::pg
