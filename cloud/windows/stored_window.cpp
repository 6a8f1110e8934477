#include "cloud/windows/stored_window.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "shared/runtime/system.hpp"
#include "shared/wire/parcel.hpp"

namespace waybill::cloud {
namespace {

constexpr const char* figure_columns =
    "delay_windows (window_start, source, dimension, dimension_id, closes_at, measure, count, "
    "mean_s, p90_s, max_s, late_count, cancelled_count, unknown_count, name, mode, latitude, "
    "longitude)";

std::optional<std::string_view> unless_empty(std::string_view text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

/// The network goes by its source's name.
std::string_view id_of(const Window::Change& change, const WindowKey& key) {
  return change.dimension == Dimension::network ? key.source : change.id;
}

void write_row(pg::CopyRows& rows, const WindowKey& key, const Window& window,
               const Window::Change& change) {
  const Figures& figures = *change.figures;
  pg::Values& row = rows.row(17).time(key.start).text(key.source);
  row.text(dimension_names[static_cast<std::size_t>(change.dimension)]).text(id_of(change, key));
  row.time(window.closes_at()).text(window.holds_waits() ? "wait" : "delay").int4(figures.count);
  if (figures.count > 0) {
    row.float8(static_cast<double>(figures.sum_s) / figures.count);
    row.int4(figures.p90_s).int4(figures.max_s);
  } else {
    row.null().null().null();
  }
  row.int4(figures.late).int4(figures.cancelled).int4(figures.unknown);
  row.text(unless_empty(figures.name)).text(unless_empty(figures.mode));
  if (figures.place) {
    row.int4(figures.place->latitude_e7).int4(figures.place->longitude_e7);
  } else {
    row.null().null();
  }
}

}  // namespace

void StoredWindow::lock(pg::Connection& db) {
  const pg::Rows rows = db.execute(
      "INSERT INTO transit_windows AS w (source, window_start) VALUES ($1, $2) "
      "ON CONFLICT (source, window_start) DO UPDATE SET edition = w.edition RETURNING edition",
      {key_.source, key_.start});
  const std::int64_t edition = rows[0][0].integer();
  if (window_ && edition == edition_ && !has_news_) return;
  window_.emplace(key_.start, settings_);
  edition_ = edition;
  has_news_ = false;
  figures_are_ours_ = edition == 0;  // It is new, and has none.
  if (edition != 0) read_inputs(db);
}

void StoredWindow::read_inputs(pg::Connection& db) {
  const pg::Rows inputs = db.execute(
      "SELECT received_at, version, count, body FROM window_inputs "
      "WHERE source = $1 AND window_start = $2",
      {key_.source, key_.start});
  for (const pg::Row input : inputs) {
    const Result<Batch> batch =
        wire::unpack({.count = static_cast<std::uint32_t>(input[2].integer()),
                      .version = static_cast<std::uint16_t>(input[1].integer()),
                      .body = input[3].bytes()});
    if (!batch) {
      throw std::logic_error(fmt::format("the inputs of {} at {} cannot be read: {}", key_.source,
                                         format_time(key_.start), batch.error().message));
    }
    const Time received_at = input[0].time();
    for (const Delay& delay : batch->records.delays) window_->add(delay, received_at);
    for (const Arrival& arrival : batch->records.arrivals) window_->add(arrival, received_at);
  }
}

void StoredWindow::add(pg::Connection& db, Records records, Time received_at, Counts& counts) {
  const auto is_repeat = [&]<class Record>(const Record& record) {
    const Window::Effect effect = window_->add(record, received_at);
    counts.duplicates += effect != Window::Effect::added;
    if (effect != Window::Effect::added) return effect == Window::Effect::none;
    counts.late += received_at > window_->closes_at();
    if constexpr (std::is_same_v<Record, Delay>) {
      counts.cancelled += record.cancelled;
      counts.unknown += !record.cancelled && !record.delay_s;
      if (record.cancelled) return false;
    }
    ++counts.measurements;
    return false;
  };
  std::erase_if(records.delays, is_repeat);
  std::erase_if(records.arrivals, is_repeat);
  if (records.empty()) return;

  has_news_ = true;
  const auto parcel =
      wire::pack(RunId::none, {.source = key_.source, .records = std::move(records)});
  if (!parcel) throw std::length_error(parcel.error().message);
  db.execute(
      "INSERT INTO window_inputs (source, window_start, received_at, version, count, body) "
      "VALUES ($1, $2, $3, $4, $5, $6)",
      {key_.source, key_.start, received_at, parcel->version, parcel->count,
       pg::Bytes{parcel->body}});
}

void StoredWindow::save(pg::Connection& db) {
  if (has_news_) rewrite(db);
}

void StoredWindow::rewrite(pg::Connection& db) {
  std::vector<Window::Change> changes = window_->take_changes();
  // In the order of the indexes, which Postgres fills quickest.
  std::ranges::sort(changes, {}, [](const Window::Change& change) {
    return std::pair(change.dimension, change.id);
  });
  delete_figures(db, changes);
  pg::CopyRows rows;
  for (const Window::Change& change : changes) {
    if (change.figures != nullptr) write_row(rows, key_, *window_, change);
  }
  db.copy(figure_columns, rows);

  edition_ = static_cast<std::int64_t>(random_id());
  db.execute(
      "UPDATE transit_windows SET edition = $3, changed_in = pg_current_xact_id()::text::bigint "
      "WHERE source = $1 AND window_start = $2",
      {key_.source, key_.start, edition_});
  has_news_ = false;
  figures_are_ours_ = true;
}

void StoredWindow::delete_figures(pg::Connection& db,
                                  const std::vector<Window::Change>& changes) const {
  const std::string all = "DELETE FROM delay_windows WHERE source = $1 AND window_start = $2";
  if (!figures_are_ours_) {
    db.execute(all, {key_.source, key_.start});
    return;
  }
  std::map<Dimension, std::vector<std::string>> replaced;
  for (const Window::Change& change : changes) {
    if (change.replaces) replaced[change.dimension].emplace_back(id_of(change, key_));
  }
  for (const auto& [dimension, ids] : replaced) {
    db.execute(
        all + " AND dimension = $3 AND dimension_id = ANY ($4::text[])",
        {key_.source, key_.start, dimension_names[static_cast<std::size_t>(dimension)], ids});
  }
}

}  // namespace waybill::cloud
