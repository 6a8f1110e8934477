#include "edge/sources/schedule.hpp"

#include <fmt/core.h>

#include "edge/sources/poll/request.hpp"
#include "edge/sources/schedule_keeper.hpp"
#include "shared/formats/gtfs/gtfs_realtime.hpp"
#include "shared/model/text.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::edge {
namespace {

using namespace std::chrono_literals;

/// A city's schedule loads within this, so that its source starts with the agent.
constexpr Duration wait_at_start = 1s;
/// After this, a live feed without its schedule is better than no feed.
constexpr Duration longest_hold = 2min;

struct Plan {
  std::shared_ptr<ScheduleKeeper> keeper;
  SourceStarter transport;
  bool can_wait;  ///< A file loses nothing by waiting for its schedule, however long.
};

class ScheduledSource final : public Source {
 public:
  ScheduledSource(Plan plan, Host& host, Intake& intake)
      : plan_(std::move(plan)), host_(host), intake_(intake), timer_(host.loop) {
    intake_.set_caught_up(false);
    follow(wait_at_start);
  }

 private:
  void follow(Duration wait) {
    const ScheduleKeeper::State state = plan_.keeper->state(wait);
    dynamic_cast<formats::GtfsRealtimeParser&>(intake_.parser()).use(state.schedule);
    if (!transport_) start_if_ready(state);
    timer_.after(transport_ ? 1s : 100ms, [this] { follow(0s); });
  }

  void start_if_ready(const ScheduleKeeper::State& state) {
    const bool gives_up = !plan_.can_wait && (state.is_settled() || boot_clock() > hold_until_);
    if (!state.schedule && !gives_up) return intake_.set_problem(state.problem);
    intake_.set_problem("");
    intake_.set_caught_up(true);
    transport_ = plan_.transport(host_, intake_);
  }

  Plan plan_;
  Host& host_;
  Intake& intake_;
  Duration hold_until_ = boot_clock() + longest_hold;
  Timer timer_;
  std::unique_ptr<Source> transport_;
};

bool is_url(std::string_view text) {
  const std::string start = lower_case(text.substr(0, 8));
  return start.starts_with("http://") || start.starts_with("https://");
}

}  // namespace

SourceStarter with_schedule(const Config& table, const SourceSettings& source,
                            const std::filesystem::path& folder, SourceStarter transport) {
  const Config gtfs = table["gtfs"];
  const Config refresh = table["gtfs_refresh"];
  const std::optional<std::string> secret_url = table.secret("gtfs_url");
  if (!gtfs && !secret_url) {
    if (refresh) refresh.fail("needs gtfs, the path or URL of a static GTFS zip");
    return transport;
  }
  if (source.format.format != "gtfs-rt") table.fail("only the format gtfs-rt takes a static GTFS");
  if (gtfs && secret_url) gtfs.fail("give one of gtfs, gtfs_url_file and gtfs_url_env");

  ScheduleKeeper::Options options;
  if (const std::string url = secret_url ? *secret_url : gtfs.text(); is_url(url)) {
    const std::string name = fmt::format("gtfs-{}.zip", sha256_hex(url).substr(0, 16));
    options = {fmt::format("from {}", host_and_port_of(url)), url, folder / name,
               refresh.duration_or(24h)};
  } else if (secret_url) {
    table.fail("the URL of the static GTFS must start with https:// or http://");
  } else if (const auto error = formats::gtfs::check_schedule_file(gtfs.path())) {
    gtfs.fail(fmt::format("{}: not a static GTFS: {}", gtfs.path().string(), error->message));
  } else {
    options = {gtfs.path().string(), "", gtfs.path(), refresh.duration_or(10s)};
  }
  if (options.refresh < 100ms || options.refresh > std::chrono::years(1)) {
    refresh.fail("must be from 100ms to 365d");
  }

  const Plan plan{ScheduleKeeper::share(options), std::move(transport), bool(table["file"])};
  return [plan](Host& host, Intake& intake) -> std::unique_ptr<Source> {
    return std::make_unique<ScheduledSource>(plan, host, intake);
  };
}

}  // namespace waybill::edge
