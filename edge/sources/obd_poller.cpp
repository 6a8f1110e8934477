#include "edge/sources/obd_poller.hpp"

#include <algorithm>

namespace waybill::edge {
namespace {

using namespace std::chrono_literals;
namespace obd = formats::can::obd;

constexpr Duration fast_interval = 450ms;  ///< Just under five periods.
constexpr Duration slow_interval = 5s;
constexpr Duration standby_interval = 2s;
constexpr Duration patience = 5s;
constexpr Duration longest_standby = 2min;
constexpr Duration asleep_after = 10s;  ///< Of silence on the bus.

}  // namespace

ObdPoller::ObdPoller(const std::vector<std::uint8_t>& pids, Duration now,
                     std::optional<Duration> recheck)
    : questions_{{obd::engine_speed.number, true}, {obd::speed.number, true}},
      recheck_(recheck),
      woke_at_(now),
      answered_at_(now),
      bus_busy_at_(now) {
  for (const std::uint8_t pid : pids) {
    if (std::ranges::count(questions_, pid, &Question::pid) == 0) questions_.push_back({pid});
  }
}

void ObdPoller::hear(const formats::can::Frame& frame, Duration now) {
  if (now - bus_busy_at_ >= asleep_after) woke_at_ = now;
  bus_busy_at_ = now;
  if (!obd::is_reply(frame)) return;
  answered_at_ = now;
  const Signals signals = obd::read_reply(frame);
  if (signals.steps(Signal::engine_rpm) > 0 || signals.steps(Signal::speed_kph) > 0) {
    note_running(now);
  }
}

std::optional<std::uint8_t> ObdPoller::next(Duration now) {
  const bool running = running_at_ && now - *running_at_ < patience;
  const bool stopped =
      now - std::max(woke_at_, answered_at_) > patience || now - woke_at_ > longest_standby;
  if (stopped && !recheck_) return std::nullopt;
  const Duration idle = stopped ? *recheck_ : standby_interval;
  Question* chosen = nullptr;
  for (Question& question : questions_) {
    if (!running && !question.shows_running) continue;
    const Duration usual = question.shows_running ? fast_interval : slow_interval;
    if (question.asked_at && now - *question.asked_at < (running ? usual : idle)) {
      continue;
    }
    if (chosen == nullptr || (!chosen->shows_running && question.asked_at < chosen->asked_at)) {
      chosen = &question;
    }
  }
  if (chosen == nullptr) return std::nullopt;
  chosen->asked_at = now;
  bus_busy_at_ = now;  // What our own request stirs up is no sign that the vehicle has woken.
  return chosen->pid;
}

}  // namespace waybill::edge
