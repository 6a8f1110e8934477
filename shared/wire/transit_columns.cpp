#include "shared/wire/transit_columns.hpp"

#include <fmt/core.h>

#include <functional>
#include <iterator>

#include "shared/model/transit_fields.hpp"
#include "shared/wire/columns.hpp"
#include "shared/wire/parcel.hpp"
#include "shared/wire/transit_numbers.hpp"

// Kind by kind: a count, the stamps, then one column for each field. Text is written out each time,
// since zstd finds the repeats. An optional field has a column of 0 and 1 before its values, and a
// list has a column of lengths before the columns of all its parts.
namespace waybill::wire {
namespace {

/// The same member of many records.
template <class Value>
using Column = std::vector<Value*>;

template <class Value, class Project>
auto project(const Column<Value>& column, Project to) {
  Column<std::remove_reference_t<std::invoke_result_t<Project, Value&>>> members;
  members.reserve(column.size());
  for (Value* value : column) members.push_back(&std::invoke(to, *value));
  return members;
}

template <class List>
void append_elements(List& list, auto& column) {
  for (auto& element : list) column.push_back(&element);
}

class Writer {
 public:
  template <class Record>
  void put_list(const std::vector<Record>& list) {
    out_.put_unsigned(list.size());
    Column<const Record> records;
    append_elements(list, records);
    const auto stamps = project(records, &Record::stamp);
    put(project(stamps, &Stamp::number));
    put(project(stamps, &Stamp::accepted_at));
    put_fields(records);
  }

  const std::string& bytes() const { return out_.bytes(); }
  std::size_t parts() const { return parts_; }

 private:
  template <class Record>
  void put_fields(const Column<const Record>& records) {
    transit::for_each_field<Record>(
        [&](const auto& field) { put(project(records, field.member)); });
  }

  template <class Value, class Number>
  void put_numbers(const Column<Value>& column, Number number_of) {
    std::vector<std::int64_t> numbers;
    numbers.reserve(column.size());
    for (Value* value : column) numbers.push_back(number_of(*value));
    out_.put_column(numbers);
  }

  template <class Value>
  void put(const Column<const Value>& column) {
    put_numbers(column, [](Value value) { return to_number(value); });
  }
  void put(const Column<const std::string>& column) {
    for (const std::string* text : column) out_.put_text(*text);
  }
  void put(const Column<const Coordinates>& column) {
    put(project(column, &Coordinates::latitude_e7));
    put(project(column, &Coordinates::longitude_e7));
  }
  template <class Value>
  void put(const Column<const std::optional<Value>>& column) {
    put_numbers(column, [](const auto& value) { return value.has_value(); });
    Column<const Value> present;
    for (const auto* value : column) {
      if (*value) present.push_back(&**value);
    }
    put(present);
  }
  template <class Part>
  void put(const Column<const std::vector<Part>>& column) {
    put_numbers(column, [](const auto& list) { return std::ssize(list); });
    Column<const Part> parts;
    for (const auto* list : column) append_elements(*list, parts);
    parts_ += parts.size();
    put_fields(parts);
  }

  ColumnWriter out_;
  std::size_t parts_ = 0;
};

class Reader {
 public:
  Reader(std::string_view bytes, std::size_t most_records)
      : in_(bytes), records_left_(most_records) {}

  template <class Record>
  void get_list(std::vector<Record>& list) {
    list.resize(spend(records_left_, in_.get_unsigned()));
    Column<Record> records;
    append_elements(list, records);
    const auto stamps = project(records, &Record::stamp);
    get(project(stamps, &Stamp::number));
    get(project(stamps, &Stamp::accepted_at));
    get_fields(records);
  }

  bool failed() const { return failed_ || in_.failed(); }

 private:
  /// `count`, if that many are left; else none.
  std::size_t spend(std::size_t& left, std::uint64_t count) {
    failed_ = failed_ || count > left;
    if (failed()) return 0;
    left -= count;
    return count;
  }

  template <class Record>
  void get_fields(const Column<Record>& records) {
    transit::for_each_field<Record>(
        [&](const auto& field) { get(project(records, field.member)); });
  }

  template <class Value, class Take>
  void get_numbers(const Column<Value>& column, Take take) {
    std::vector<std::int64_t> numbers(column.size());
    in_.get_column(numbers);
    for (std::size_t i = 0; i < column.size(); ++i) take(numbers[i], *column[i]);
  }

  template <class Value>
  void get(const Column<Value>& column) {
    get_numbers(column,
                [&](std::int64_t number, Value& value) { failed_ |= !from_number(number, value); });
  }
  void get(const Column<std::string>& column) {
    for (std::string* text : column) *text = in_.get_text();
  }
  void get(const Column<Coordinates>& column) {
    get(project(column, &Coordinates::latitude_e7));
    get(project(column, &Coordinates::longitude_e7));
  }
  template <class Value>
  void get(const Column<std::optional<Value>>& column) {
    Column<Value> present;
    get_numbers(column, [&](std::int64_t is_present, std::optional<Value>& value) {
      if (is_present != 0) present.push_back(&value.emplace());
    });
    get(present);
  }
  template <class Part>
  void get(const Column<std::vector<Part>>& column) {
    Column<Part> parts;
    get_numbers(column, [&](std::int64_t length, std::vector<Part>& list) {
      list.resize(spend(parts_left_, static_cast<std::uint64_t>(length)));
      append_elements(list, parts);
    });
    get_fields(parts);
  }

  ColumnReader in_;
  std::size_t records_left_;
  std::size_t parts_left_ = max_parcel_extras;
  bool failed_ = false;
};

}  // namespace

Result<std::string> put_transit_columns(const Records& records) {
  if (transit::count(records) == 0) return std::string();
  Writer writer;
  transit::for_each_list(records, [&](const auto& list) { writer.put_list(list); });
  if (writer.parts() > max_parcel_extras) {
    return Error{fmt::format("its alerts have over {} periods and subjects", max_parcel_extras)};
  }
  return writer.bytes();
}

std::optional<Error> get_transit_columns(std::string_view bytes, std::size_t most_records,
                                         Records& records) {
  if (bytes.empty()) return std::nullopt;
  Reader reader(bytes, most_records);
  transit::for_each_list(records, [&](auto& list) { reader.get_list(list); });
  if (reader.failed()) return Error{"the parcel's transit records are damaged"};
  return transit::check_all(records);
}

}  // namespace waybill::wire
