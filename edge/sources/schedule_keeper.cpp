#include "edge/sources/schedule_keeper.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <map>

#include "edge/sources/poll/request.hpp"
#include "shared/net/http_client.hpp"
#include "shared/runtime/backoff.hpp"
#include "shared/runtime/log.hpp"
#include "shared/runtime/metrics.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::edge {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

constexpr std::size_t max_download_bytes = std::size_t{2} << 30;

void count_load(const char* result) {
  metrics::Counter("waybill_edge_schedule_loads_total", "Attempts to load a static GTFS",
                   {{"result", result}})
      .add();
}

}  // namespace

std::shared_ptr<ScheduleKeeper> ScheduleKeeper::share(const Options& options) {
  static std::mutex mutex;
  static std::map<Options, std::weak_ptr<ScheduleKeeper>> keepers;
  const std::lock_guard lock(mutex);
  std::shared_ptr<ScheduleKeeper> keeper = keepers[options].lock();
  if (!keeper) keepers[options] = keeper = std::make_shared<ScheduleKeeper>(options);
  return keeper;
}

ScheduleKeeper::State ScheduleKeeper::state(Duration wait) {
  std::unique_lock lock(mutex_);
  if (!thread_.joinable()) {
    thread_ = std::jthread([this](const std::stop_token& stop) {
      options_.url.empty() ? watch_file(stop) : watch_url(stop);
    });
  }
  changed_.wait_for(lock, wait, [this] { return state_.is_settled(); });
  return state_;
}

bool ScheduleKeeper::sleep(Duration wait, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, stop, wait, [] { return false; });
  return !stop.stop_requested();
}

void ScheduleKeeper::report(const std::string& problem, const std::stop_token& stop) {
  if (stop.stop_requested()) return;
  count_load("failed");
  const std::lock_guard lock(mutex_);
  state_.problem = fmt::format("the static GTFS {} cannot be used: {}", options_.label, problem);
  log::warn("{}{}", state_.problem, state_.schedule ? "; the last good one stays in use" : "");
  changed_.notify_all();
}

bool ScheduleKeeper::load(const fs::path& file, const std::stop_token& stop) {
  const Result<formats::gtfs::LoadedSchedule> loaded = formats::gtfs::load_schedule(file, stop);
  if (!loaded) {
    report(loaded.error().message, stop);
    return false;
  }
  count_load("ok");
  log::info("loaded the static GTFS {}: {}", options_.label, loaded->summary);
  if (!loaded->warning.empty()) log::warn("{}: {}", options_.label, loaded->warning);
  const std::lock_guard lock(mutex_);
  state_ = {.schedule = loaded->schedule};
  changed_.notify_all();
  return true;
}

void ScheduleKeeper::watch_file(const std::stop_token& stop) {
  std::optional<std::pair<fs::file_time_type, std::uintmax_t>> tried;
  do {
    std::error_code missing;  // Loading it will say so.
    const std::pair version(fs::last_write_time(options_.file, missing),
                            fs::file_size(options_.file, missing));
    if (std::exchange(tried, version) != version) load(options_.file, stop);
  } while (sleep(options_.refresh, stop));
}

void ScheduleKeeper::watch_url(const std::stop_token& stop) {
  Duration wait{0};
  std::error_code missing;
  const fs::file_time_type fetched = fs::last_write_time(options_.file, missing);
  if (!missing && load(options_.file, stop)) {
    const auto age = std::chrono::floor<Duration>(fs::file_time_type::clock::now() - fetched);
    if (age >= 0s && age < options_.refresh) wait = options_.refresh - age;
  }
  Backoff backoff(std::min<Duration>(10s, options_.refresh),
                  std::min<Duration>(1h, options_.refresh));
  net::Fields conditions;
  while (sleep(wait, stop)) {
    const bool is_current = download(conditions, stop);
    if (is_current) backoff.reset();
    wait = is_current ? options_.refresh : backoff.next(random_id());
  }
}

bool ScheduleKeeper::download(net::Fields& conditions, const std::stop_token& stop) {
  const fs::path partial = fs::path(options_.file) += ".part";
  std::ofstream out(partial, std::ios::binary);
  const Result<net::HttpResponse> response = net::HttpClient().send(
      {.url = options_.url,
       .headers = conditions,
       .timeout = 30min,
       .max_response_bytes = max_download_bytes,
       .follow_redirects = true,
       .sink = [&](std::string_view piece) { return !(out << piece).fail(); },
       .stop = stop});
  out.close();

  bool is_current = false;
  std::error_code ignored;  // Without the copy, the next start merely downloads it again.
  if (!out) {
    report(fmt::format("cannot write {}", partial.string()), stop);
  } else if (!response) {
    report(response.error().message, stop);
  } else if (response->status == 304 && !conditions.empty()) {
    is_current = true;
  } else if (response->status != 200) {
    report(fmt::format("HTTP {}", response->status), stop);
  } else if (load(partial, stop)) {
    is_current = true;
    conditions = conditions_from(response->headers);
    fs::rename(partial, options_.file, ignored);
  }
  fs::remove(partial, ignored);
  return is_current;
}

}  // namespace waybill::edge
