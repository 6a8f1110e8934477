#include "cloud/notify/notify.hpp"

#include <algorithm>
#include <span>
#include <thread>

#include "cloud/notify/courier.hpp"
#include "cloud/notify/deliveries.hpp"
#include "cloud/notify/fleet_gauges.hpp"
#include "cloud/notify/gateway_watch.hpp"
#include "cloud/stages/stages.hpp"
#include "cloud/storage/migrations.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::cloud {
namespace {

using namespace std::chrono_literals;

/// Runs `work` until `stop`, with a new connection after each failure.
void persist(const Settings& settings, const std::string& part, const std::stop_token& stop,
             const std::function<void(pg::Connection&)>& work) {
  do {
    try {
      pg::Connection db(settings.postgres_url);
      report_health(part, std::nullopt);
      work(db);
    } catch (const pg::Error& error) {
      report_health(part, error.what());
    }
  } while (pause(1s, stop));
}

void route_and_watch(pg::Connection& db, const NotifySettings& notify, std::span<Bell> bells,
                     const std::stop_token& stop) {
  require_current_schema(db);
  const bool minds_silence = notify.silent_after > 0ms;
  const Duration watch_period =
      minds_silence ? std::clamp<Duration>(notify.silent_after / 4, 250ms, 10s) : 10s;
  const Duration connected_at = boot_clock();
  Duration next_watch = connected_at;
  bool is_busy = false;
  do {
    if (const Duration now = boot_clock(); now >= next_watch) {
      // If the cloud itself was down, gateways first get their time to be heard again.
      if (minds_silence && now - connected_at >= notify.silent_after) {
        alert_silent_gateways(db, notify.silent_after);
      }
      alert_ledger_losses(db, notify.loss_interval);
      update_fleet_gauges(db, notify.silent_after);
      next_watch = now + watch_period;
    }
    is_busy = route_alerts(db, notify.channels);
    if (is_busy) std::ranges::for_each(bells, &Bell::ring);
  } while (pause(is_busy ? 0ms : 100ms, stop));
}

}  // namespace

void run_notify(const Settings& settings, std::stop_token stop) {
  const NotifySettings notify = read_notify_settings(settings.file, ChannelSecrets::read);
  std::vector<Bell> bells(notify.channels.size());
  std::vector<std::jthread> couriers;
  couriers.reserve(notify.channels.size());
  for (const Channel& channel : notify.channels) {
    couriers.emplace_back([&, &news = bells[couriers.size()]](const std::stop_token& own_stop) {
      persist(settings, "notify " + channel.name, own_stop,
              [&](pg::Connection& db) { deliver(db, channel, news, own_stop); });
    });
  }
  persist(settings, "notify", stop,
          [&](pg::Connection& db) { route_and_watch(db, notify, bells, stop); });
  for (std::jthread& courier : couriers) courier.request_stop();
}

}  // namespace waybill::cloud
