#pragma once

#include <optional>
#include <string>

#include "cloud/storage/postgres.hpp"
#include "cloud/windows/window.hpp"
#include "shared/model/records.hpp"

namespace waybill::cloud {

struct WindowKey {
  std::string source;
  Time start;

  auto operator<=>(const WindowKey&) const = default;
};

/// A window that is kept in Postgres, as its inputs and its figures. Each transaction calls `lock`
/// first and `save` last. If the transaction fails, the next `lock` notices and reads it afresh.
class StoredWindow {
 public:
  struct Counts {
    std::uint64_t measurements = 0, late = 0, cancelled = 0, unknown = 0, duplicates = 0;
  };

  StoredWindow(WindowKey key, const WindowSettings& settings)
      : key_(std::move(key)), settings_(settings) {}

  /// Reads the window's inputs, unless it has them and nobody else has written since.
  void lock(pg::Connection& db);

  /// Adds the delays and arrivals, and stores those that are news. `counts` grows by the ones that
  /// it had never seen, and its `duplicates` by the rest.
  void add(pg::Connection& db, Records records, Time received_at, Counts& counts);

  /// Writes the figures that have changed, if anything was added.
  void save(pg::Connection& db);
  /// Writes them whether or not it was.
  void rewrite(pg::Connection& db);

  const WindowKey& key() const { return key_; }
  std::size_t versions() const { return window_ ? window_->versions() : 0; }

 private:
  void read_inputs(pg::Connection& db);
  void delete_figures(pg::Connection& db, const std::vector<Window::Change>& changes) const;

  WindowKey key_;
  WindowSettings settings_;
  std::optional<Window> window_;
  std::int64_t edition_ = 0;
  bool has_news_ = false;
  /// Whether the stored figures are the ones that `window_` last gave.
  bool figures_are_ours_ = false;
};

}  // namespace waybill::cloud
