#include "cloud/api/export.hpp"

#include <algorithm>
#include <utility>

#include "cloud/api/cells.hpp"
#include "cloud/api/page.hpp"

namespace waybill::cloud::api {
namespace {

constexpr std::size_t rows_per_piece = 5'000;
constexpr std::size_t most_unsent = std::size_t{512} << 10;

void append_csv_row(std::string& out, const Selection& selection, pg::Row row) {
  int index = 0;
  for (const Column& column : selection.columns) {
    if (index > 0) out += ',';
    append_csv(out, column.kind, row[index++]);
  }
  out += "\r\n";
}

void append_feature(std::string& out, const Selection& selection, bool is_point, pg::Row row) {
  const int place = static_cast<int>(selection.columns.size());
  JsonWriter json(out);
  json.begin_object().field("type", "Feature").key("geometry");
  if (!is_point) {
    append_json(json, Kind::json, row[place]);
  } else if (row[place] && row[place + 1]) {
    json.begin_object().field("type", "Point").key("coordinates").begin_array();
    json.raw(row[place].text()).raw(row[place + 1].text()).end_array().end_object();
  } else {
    json.raw("null");
  }
  append_json_object(json.key("properties"), selection.columns, row);
  json.end_object();
}

class Export : public std::enable_shared_from_this<Export> {
 public:
  Export(EventLoop& loop, DatabasePool& pool, Selection selection, Reply reply)
      : pool_(pool), timer_(loop), selection_(std::move(selection)), reply_(std::move(reply)) {}

  void next_piece() {
    const auto self = shared_from_this();
    // The next piece is read while the last is still leaving.
    if (reply_->unsent() > most_unsent + last_piece_bytes_) {
      const bool is_there = reply_->write({});
      if (is_there) timer_.after(Duration(20), [self] { self->next_piece(); });
      return;
    }
    pool_.run(
        [this](pg::Connection& db) { read_piece(db); },
        [self](std::optional<net::HttpResponse> failure) { self->send_piece(std::move(failure)); });
  }

 private:
  bool is_csv() const { return selection_.format == Format::csv; }

  std::string opening() const {
    if (!is_csv()) return R"({"type":"FeatureCollection","features":[)";
    std::string header;
    for (const Column& column : selection_.columns) header += column.name + ',';
    return header.replace(header.size() - 1, 1, "\r\n");
  }

  /// On one of the pool's threads, while the loop leaves this alone.
  void read_piece(pg::Connection& db) {
    const std::size_t left = selection_.limit ? *selection_.limit - rows_ : rows_per_piece;
    Page page = fetch_page(db, selection_, std::min(left, rows_per_piece));
    const bool is_point = selection_.view->place().size() == 2;
    piece_ = begun_ ? "" : opening();
    for (std::size_t i = 0; i < page.size; ++i, ++rows_) {
      if (is_csv()) {
        append_csv_row(piece_, selection_, page.rows[i]);
      } else {
        append_feature(piece_.append(rows_ == 0 ? "\n" : ",\n"), selection_, is_point,
                       page.rows[i]);
      }
    }
    selection_.after = std::move(page.last_key);
    finished_ = selection_.after.empty() || rows_ == selection_.limit;
    if (finished_ && !is_csv()) piece_ += "\n]}\n";
  }

  void send_piece(std::optional<net::HttpResponse> failure) {
    if (failure) return begun_ ? reply_->abort() : reply_->send(std::move(*failure));
    if (!std::exchange(begun_, true)) {
      const std::string file = selection_.view->resource->name + (is_csv() ? ".csv" : ".geojson");
      reply_->begin_stream(
          {200,
           {{"Content-Type", is_csv() ? "text/csv; charset=utf-8" : "application/geo+json"},
            {"Content-Disposition", "attachment; filename=" + file}},
           {}});
    }
    last_piece_bytes_ = piece_.size();
    if (!reply_->write(std::move(piece_))) return;
    finished_ ? reply_->end_stream() : next_piece();
  }

  DatabasePool& pool_;
  Timer timer_;
  Selection selection_;
  Reply reply_;
  std::string piece_;
  std::size_t last_piece_bytes_ = 0;
  std::size_t rows_ = 0;
  bool begun_ = false;
  bool finished_ = false;
};

}  // namespace

void start_export(EventLoop& loop, DatabasePool& pool, Selection selection, Reply reply) {
  std::make_shared<Export>(loop, pool, std::move(selection), std::move(reply))->next_piece();
}

}  // namespace waybill::cloud::api
