#pragma once

#include <condition_variable>
#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "shared/formats/gtfs/schedule_file.hpp"
#include "shared/model/time.hpp"
#include "shared/net/http.hpp"

namespace waybill::edge {

/// Keeps a static GTFS loaded and up to date, on a thread of its own. A version that cannot be used
/// leaves the last good one in place. Safe on any thread.
class ScheduleKeeper {
 public:
  struct Options {
    std::string label;  ///< For messages, as the URL may hold a secret.
    std::string url;    ///< Empty for a file that others keep.
    /// For a URL, the last good download: a restart without a link has that to go on.
    std::filesystem::path file;
    Duration refresh;

    auto operator<=>(const Options&) const = default;
  };

  struct State {
    std::shared_ptr<const formats::gtfs::Schedule> schedule;  ///< Null until one has loaded.
    std::string problem;                                      ///< With the last attempt.

    bool is_settled() const { return schedule || !problem.empty(); }
  };

  /// Sources with the same options share a keeper, across a reload too. It does nothing yet.
  static std::shared_ptr<ScheduleKeeper> share(const Options& options);

  explicit ScheduleKeeper(Options options) : options_(std::move(options)) {}

  /// Starts it if need be, and waits up to `wait` for the outcome of its first attempt.
  State state(Duration wait = {});

 private:
  void watch_file(const std::stop_token& stop);
  void watch_url(const std::stop_token& stop);
  /// Returns whether the server's version is now the one in use.
  bool download(net::Fields& conditions, const std::stop_token& stop);
  bool load(const std::filesystem::path& file, const std::stop_token& stop);
  void report(const std::string& problem, const std::stop_token& stop);
  /// Returns false if `stop` cut it short.
  bool sleep(Duration wait, const std::stop_token& stop);

  const Options options_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  State state_;
  std::jthread thread_;  ///< Last, so that it ends before all that it uses.
};

}  // namespace waybill::edge
