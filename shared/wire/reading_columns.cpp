#include "shared/wire/reading_columns.hpp"

#include <boost/unordered/unordered_flat_map.hpp>
#include <numeric>
#include <unordered_set>

#include "shared/model/text.hpp"
#include "shared/wire/extra_column.hpp"
#include "shared/wire/flat.hpp"
#include "shared/wire/parcel.hpp"

namespace waybill::wire {
namespace {

// A reading's shape: two flags, then a bit for each signal of the catalogue.
constexpr std::int64_t gateway_timed_flag = 1;
constexpr std::int64_t extra_flag = 2;
constexpr unsigned flag_bits = 2;

Trend trend_of(Signal signal) {
  using enum Signal;
  return signal == latitude || signal == longitude || signal == odometer_km ? Trend::steady
                                                                            : Trend::level;
}

/// Numbers names in the order that they first appear. The names must outlive it.
class Dictionary {
 public:
  explicit Dictionary(std::size_t expected = 0) : numbers_(expected) {}

  std::size_t number(std::string_view name) {
    // Vehicles and extra signals mostly repeat, or come round in the same order.
    if (last_ < names_.size() && names_[last_] == name) return last_;
    if (last_ + 1 < names_.size() && names_[last_ + 1] == name) return ++last_;
    const auto [entry, added] = numbers_.try_emplace(name, names_.size());
    if (added) names_.push_back(name);
    return last_ = entry->second;
  }
  const std::vector<std::string_view>& names() const { return names_; }

 private:
  std::vector<std::string_view> names_;
  boost::unordered_flat_map<std::string_view, std::size_t> numbers_;
  std::size_t last_ = 0;
};

/// Bounds the memory that extra signals take once unpacked, where each has its own name and text.
class ExtraAllowance {
 public:
  bool spend(const Extra& extra) {
    const auto* text = std::get_if<std::string>(&extra.value);
    bytes_ += extra.name.size() + (text != nullptr ? text->size() : 0);
    return ++count_ <= max_parcel_extras && bytes_ <= max_unpacked_bytes;
  }

 private:
  std::size_t count_ = 0;
  std::size_t bytes_ = 0;
};

/// Writes how many readings each vehicle has, and gives the readings in that order.
std::vector<const Reading*> group_by_vehicle(std::span<const Reading> readings,
                                             Dictionary& vehicles, ColumnWriter& out) {
  std::vector<std::size_t> owners;
  owners.reserve(readings.size());
  for (const Reading& reading : readings) owners.push_back(vehicles.number(reading.vehicle_id));
  std::vector<std::int64_t> places(vehicles.names().size());
  for (const std::size_t owner : owners) ++places[owner];
  out.put_column(places);
  std::exclusive_scan(places.begin(), places.end(), places.begin(), std::int64_t{0});
  std::vector<const Reading*> rows(readings.size());
  for (std::size_t i = 0; i < readings.size(); ++i) rows[places[owners[i]]++] = &readings[i];
  return rows;
}

void put_stamps_and_signals(std::span<const Reading* const> rows, ColumnWriter& out) {
  std::vector<std::int64_t> column(rows.size());
  const auto put = [&](auto value_of) {
    for (std::size_t i = 0; i < rows.size(); ++i) column[i] = value_of(*rows[i]);
    out.put_column(column);
  };
  put([](const Reading& row) { return static_cast<std::int64_t>(row.stamp.number); });
  put([](const Reading& row) { return unix_ms(row.stamp.accepted_at); });
  put([](const Reading& row) { return unix_ms(row.measured_at); });
  std::uint32_t present = 0;
  put([&](const Reading& row) {
    present |= row.signals.mask();
    return std::int64_t{row.signals.mask()} << flag_bits | (row.extra.empty() ? 0 : extra_flag) |
           (row.gateway_timed ? gateway_timed_flag : 0);
  });
  for (const SignalInfo& about : catalogue) {
    if ((present >> index_of(about.signal) & 1U) == 0) continue;
    std::size_t count = 0;
    for (const Reading* row : rows) {
      if (row->signals.has(about.signal)) column[count++] = row->signals.steps(about.signal);
    }
    out.put_column(std::span(column).first(count), trend_of(about.signal));
  }
}

bool get_vehicles(const fb::ReadingColumns& table, ColumnReader& in, std::span<Reading> rows) {
  if (table.vehicles()->size() > rows.size()) return false;
  std::vector<std::int64_t> counts(table.vehicles()->size());
  in.get_column(counts);
  for (flatbuffers::uoffset_t i = 0; i < counts.size(); ++i) {
    const std::string_view vehicle = view_of(table.vehicles()->Get(i));
    if (!is_name(vehicle) || static_cast<std::uint64_t>(counts[i]) > rows.size()) return false;
    for (Reading& row : rows.first(counts[i])) row.vehicle_id = vehicle;
    rows = rows.subspan(counts[i]);
  }
  return rows.empty();
}

void get_stamps(ColumnReader& in, std::span<Reading> rows) {
  std::vector<std::int64_t> column(rows.size());
  const auto get = [&](auto store) {
    in.get_column(column);
    for (std::size_t i = 0; i < rows.size(); ++i) store(rows[i], column[i]);
  };
  get([](Reading& row, std::int64_t number) { row.stamp.number = number; });
  get([](Reading& row, std::int64_t ms) { row.stamp.accepted_at = from_unix_ms(ms); });
  get([](Reading& row, std::int64_t ms) { row.measured_at = from_unix_ms(ms); });
}

bool get_signals(ColumnReader& in, std::span<const std::int64_t> shapes, std::span<Reading> rows) {
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (shapes[i] >> (flag_bits + catalogue.size()) != 0) return false;
    rows[i].gateway_timed = (shapes[i] & gateway_timed_flag) != 0;
  }
  std::vector<std::int64_t> column(rows.size());
  for (const SignalInfo& about : catalogue) {
    const std::int64_t bit = std::int64_t{1} << (flag_bits + index_of(about.signal));
    std::size_t count = 0;
    for (const std::int64_t shape : shapes) count += (shape & bit) != 0 ? 1 : 0;
    in.get_column(std::span(column).first(count), trend_of(about.signal));
    for (std::size_t i = 0, next = 0; next < count; ++i) {
      if ((shapes[i] & bit) != 0 && !rows[i].signals.set_steps(about.signal, column[next++])) {
        return false;
      }
    }
  }
  return true;
}

bool get_extras(const fb::ReadingColumns& table, ColumnReader& in,
                std::span<const std::int64_t> shapes, std::span<Reading> rows) {
  struct Column {
    std::string_view name;
    ExtraReader values;
    const Reading* last_row = nullptr;
  };
  if (size_of(table.extras()) > max_parcel_extras) return false;
  std::vector<Column> columns;
  std::unordered_set<std::string_view> names;
  for (flatbuffers::uoffset_t i = 0; i < size_of(table.extras()); ++i) {
    const fb::ExtraColumn& column = *table.extras()->Get(i);
    const std::string_view name = view_of(column.name());
    if (!is_name(name) || !names.insert(name).second) return false;
    columns.push_back({name, ExtraReader(view_of(column.values()))});
  }
  ExtraAllowance allowance;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if ((shapes[i] & extra_flag) == 0) continue;
    const std::uint64_t count = in.get_unsigned();
    if (count > max_extras) return false;
    rows[i].extra.reserve(count);
    for (std::uint64_t left = count; left > 0; --left) {
      const std::uint64_t number = in.get_unsigned();
      if (number >= columns.size() || columns[number].last_row == &rows[i]) return false;
      columns[number].last_row = &rows[i];
      auto value = columns[number].values.get();
      if (!value) return false;
      rows[i].extra.push_back({std::string(columns[number].name), std::move(*value)});
      if (!allowance.spend(rows[i].extra.back())) return false;
    }
  }
  return true;
}

}  // namespace

Result<flatbuffers::Offset<fb::ReadingColumns>> put_readings(
    flatbuffers::FlatBufferBuilder& builder, std::span<const Reading> readings) {
  ColumnWriter out;
  Dictionary vehicles(std::min<std::size_t>(readings.size(), 16'384));
  const std::vector<const Reading*> rows = group_by_vehicle(readings, vehicles, out);
  put_stamps_and_signals(rows, out);

  Dictionary names;
  std::vector<ExtraWriter> values;
  ExtraAllowance allowance;
  for (const Reading* row : rows) {
    if (!row->extra.empty()) out.put_unsigned(row->extra.size());
    for (const Extra& extra : row->extra) {
      if (!allowance.spend(extra)) return Error{"too many extra signals for one parcel"};
      const std::size_t number = names.number(extra.name);
      if (number == values.size()) values.emplace_back();
      out.put_unsigned(number);
      values[number].put(extra.value);
    }
  }

  const auto put_name = [&](std::string_view name) {
    return builder.CreateString(name.data(), name.size());
  };
  const auto extras = put_each(builder, names.names(), [&](std::string_view name) {
    const auto bytes = put_bytes(builder, values[names.number(name)].bytes());
    return fb::CreateExtraColumn(builder, put_name(name), bytes);
  });
  const auto columns = put_bytes(builder, out.bytes());
  return fb::CreateReadingColumns(builder, static_cast<std::uint32_t>(rows.size()),
                                  put_each(builder, vehicles.names(), put_name), columns, extras);
}

Result<std::vector<Reading>> get_readings(const fb::ReadingColumns& table) {
  std::vector<Reading> rows(table.count());
  ColumnReader in(view_of(table.columns()));
  if (!get_vehicles(table, in, rows)) return Error{"the parcel's list of vehicles is not sound"};
  get_stamps(in, rows);
  std::vector<std::int64_t> shapes(rows.size());
  in.get_column(shapes);
  if (!get_signals(in, shapes, rows)) return Error{"the parcel has a signal outside the catalogue"};
  if (!get_extras(table, in, shapes, rows)) return Error{"the parcel has an unsound extra signal"};
  if (in.failed()) return Error{"the parcel's columns are cut short"};
  return rows;
}

}  // namespace waybill::wire
