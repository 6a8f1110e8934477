#include "edge/buffer/tables.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <array>

namespace waybill::edge {
namespace {

using sqlite::Failure;
using sqlite::Query;

constexpr std::int64_t buffer_version = 1;

// The schema fits in the first page and the spacer keeps every table's root out of the first 4 KB,
// so that a salvage can put a fresh first page over a ruined one and find the rest.
constexpr const char* schema =
    "BEGIN;"
    "CREATE TABLE spacer AS SELECT zeroblob(3000) AS z;"
    "CREATE TABLE parcels(position INTEGER PRIMARY KEY, run, first, count, version, retention,"
    " raw_copies, weight, from_ms, span_ms, bytes, body_checksum, checksum, body);"
    "CREATE TABLE runs(run INTEGER PRIMARY KEY, boot, clock_offset, delivered, state, checksum);"
    "CREATE TABLE notes(key PRIMARY KEY, value, checksum) WITHOUT ROWID;"
    "DROP TABLE spacer;"
    "PRAGMA user_version = 1;"
    "COMMIT;"
    "PRAGMA wal_checkpoint;";

/// A CRC-32 over values, the same on every architecture.
class Checksum {
 public:
  Checksum& add(std::string_view bytes) {
    if (bytes.empty()) return *this;
    value_ = ::crc32_z(value_, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
    return *this;
  }
  Checksum& add(std::int64_t number) {
    std::array<char, 8> bytes{};
    for (char& byte : bytes) {
      byte = static_cast<char>(number);
      number >>= 8;
    }
    return add({bytes.data(), bytes.size()});
  }
  std::int64_t value() const { return static_cast<std::int64_t>(value_); }

 private:
  uLong value_ = 0;
};

template <class... Values>
std::int64_t checksum_of(const Values&... values) {
  Checksum sum;
  (sum.add(values), ...);
  return sum.value();
}

template <class T>
std::int64_t stored(T value) {
  return static_cast<std::int64_t>(value);
}

/// A label as the first columns of `parcels`.
std::array<std::int64_t, 12> columns_of(const Label& label) {
  return {label.position,      stored(label.run),
          stored(label.first), label.count,
          label.version,       stored(label.retention),
          label.raw_copies,    stored(label.weight),
          unix_ms(label.from), (label.to - label.from).count(),
          stored(label.bytes), label.body_checksum};
}

std::optional<Label> read_label(const Query& row) {
  Checksum sum;
  for (int column = 0; column < 12; ++column) sum.add(row.integer(column));
  if (sum.value() != row.integer(12)) return std::nullopt;
  return Label{.position = row.integer(0),
               .run = static_cast<RunId>(row.integer(1)),
               .first = static_cast<RecordNumber>(row.integer(2)),
               .count = static_cast<std::uint32_t>(row.integer(3)),
               .version = static_cast<std::uint16_t>(row.integer(4)),
               .retention = static_cast<Retention>(row.integer(5)),
               .raw_copies = static_cast<std::uint32_t>(row.integer(6)),
               .weight = static_cast<std::uint64_t>(row.integer(7)),
               .from = from_unix_ms(row.integer(8)),
               .to = from_unix_ms(row.integer(8) + row.integer(9)),
               .bytes = static_cast<std::uint64_t>(row.integer(10)),
               .body_checksum = static_cast<std::uint32_t>(row.integer(11))};
}

/// A salvage passes over a bad row. Anything else stops, so that a salvage is made.
void found_bad_row(Tables::Mode mode) {
  if (mode == Tables::Mode::normal) throw Failure(Failure::Kind::damaged, "a row is garbled");
}

void visit_labels(Query rows, Tables::Mode mode, const Tables::Visit& visit) {
  while (rows.next()) {
    const std::optional<Label> label = read_label(rows);
    if (!label) {
      found_bad_row(mode);
    } else if (!visit(*label)) {
      return;
    }
  }
}

}  // namespace

std::uint32_t checksum(std::string_view bytes) {
  return static_cast<std::uint32_t>(checksum_of(bytes));
}

Tables::Tables(const BufferOptions& options, Mode mode)
    : database_(options.path, options.vfs), mode_(mode) {
  database_.run_script("PRAGMA locking_mode = EXCLUSIVE");
  if (mode == Mode::salvage) {
    // This makes SQLite read a file that is shorter than its header says.
    database_.run_script("PRAGMA writable_schema = ON");
    return;
  }
  database_.run_script(fmt::format(
      "PRAGMA page_size = {}; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
      "PRAGMA secure_delete = OFF; PRAGMA cache_size = -512; PRAGMA cell_size_check = ON;"
      "BEGIN EXCLUSIVE; COMMIT;",
      page_bytes));
  const std::int64_t version = database_.integer("PRAGMA user_version");
  if (version > buffer_version) {
    throw Failure(
        Failure::Kind::other,
        fmt::format("it is of version {} and this agent reads up to {}: upgrade the agent", version,
                    buffer_version));
  }
  if (database_.integer("SELECT count(*) FROM sqlite_schema") == 0) database_.run_script(schema);
}

std::uint64_t Tables::divide_quota(std::uint64_t quota) {
  const std::uint64_t log_bytes = std::min<std::uint64_t>(quota / 4, 2 << 20);
  database_.run_script(
      fmt::format("PRAGMA wal_autocheckpoint = {}; PRAGMA journal_size_limit = {};",
                  log_bytes / 2 / page_bytes, log_bytes));
  return quota - log_bytes;
}

std::uint64_t Tables::file_bytes() {
  return static_cast<std::uint64_t>(database_.integer("PRAGMA page_count")) * page_bytes;
}

std::uint64_t Tables::used_bytes() {
  const auto free_pages = static_cast<std::uint64_t>(database_.integer("PRAGMA freelist_count"));
  const std::uint64_t file = file_bytes();
  if (free_pages * page_bytes > file) found_bad_row(mode_);
  return file - free_pages * page_bytes;
}

void Tables::scan(Position after, const Visit& visit) {
  visit_labels(database_.query("SELECT position, run, first, count, version, retention, raw_copies,"
                               " weight, from_ms, span_ms, bytes, body_checksum, checksum"
                               " FROM parcels WHERE position > ? ORDER BY position",
                               after),
               mode_, visit);
}

void Tables::scan_newest_first(Position after, const Visit& visit) {
  visit_labels(database_.query("SELECT position, run, first, count, version, retention, raw_copies,"
                               " weight, from_ms, span_ms, bytes, body_checksum, checksum"
                               " FROM parcels WHERE position > ? ORDER BY position DESC",
                               after),
               mode_, visit);
}

std::string Tables::unchecked_body(const Label& label) {
  Query row = database_.query("SELECT body FROM parcels WHERE position = ?", label.position);
  return row.next() ? std::string(row.bytes(0)) : std::string();
}

std::optional<std::string> Tables::body(const Label& label) {
  std::string body = unchecked_body(label);
  if (body.size() != label.bytes || checksum(body) != label.body_checksum) return std::nullopt;
  return body;
}

void Tables::put(const Label& label, std::string_view body) {
  Query insert = database_.query("REPLACE INTO parcels VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?)");
  Checksum sum;
  for (const std::int64_t column : columns_of(label)) {
    insert.bind(column);
    sum.add(column);
  }
  insert.bind(sum.value());
  insert.bind(body);
  insert.next();
}

void Tables::erase(Position first, Position last) {
  database_.run("DELETE FROM parcels WHERE position BETWEEN ? AND ?", first, last);
}

std::vector<Run> Tables::runs() {
  std::vector<Run> runs;
  Query row = database_.query("SELECT boot, clock_offset, delivered, state, checksum FROM runs");
  while (row.next()) {
    const std::int64_t offset = row.integer(1);
    Result<wire::Shipment> entry = wire::decode_shipment(row.bytes(3));
    if (checksum_of(row.bytes(0), offset, row.integer(2), row.bytes(3)) != row.integer(4) ||
        !entry || entry->manifest.size() != 1) {
      found_bad_row(mode_);
      continue;
    }
    runs.push_back({.state = std::move(entry->manifest.front()),
                    .boot = std::string(row.bytes(0)),
                    .clock_offset = offset != 0 ? std::optional(Duration(offset)) : std::nullopt,
                    .delivered = static_cast<RecordNumber>(row.integer(2))});
  }
  return runs;
}

void Tables::put(const Run& run) {
  // The envelope never changes between versions, which suits a stored format too.
  wire::Shipment entry{.manifest = {run.state}};
  entry.manifest.front().held.clear();
  const std::string state = wire::encode(entry);
  const std::int64_t offset = run.clock_offset.value_or(Duration(0)).count();
  database_.run("REPLACE INTO runs VALUES (?,?,?,?,?,?)", stored(run.state.run), run.boot, offset,
                stored(run.delivered), state,
                checksum_of(run.boot, offset, stored(run.delivered), state));
}

void Tables::erase(RunId run) {
  database_.run("DELETE FROM runs WHERE run = ?", stored(run));
}

std::map<std::string, std::string> Tables::notes() {
  std::map<std::string, std::string> notes;
  Query row = database_.query("SELECT key, value, checksum FROM notes");
  while (row.next()) {
    if (checksum_of(row.bytes(0), row.bytes(1)) == row.integer(2)) {
      notes.emplace(row.bytes(0), row.bytes(1));
    } else {
      found_bad_row(mode_);
    }
  }
  return notes;
}

void Tables::put_note(std::string_view key, std::string_view value) {
  database_.run("REPLACE INTO notes VALUES (?,?,?)", key, value, checksum_of(key, value));
}

}  // namespace waybill::edge
