#include "cloud/detect/trips.hpp"

#include <algorithm>
#include <utility>

namespace waybill::cloud {
namespace {

using namespace std::chrono_literals;

/// Less than this is a sensor's noise: it is no trip, and does not end a stop.
constexpr std::int64_t least_move_mm = 20'000;
constexpr double fastest_kph = 400;
/// Positions give a speed once in this time, if they are this far apart.
constexpr Duration fix_period = 30s;
constexpr double fix_noise_m = 50;
/// In hundredths of a percent: a gauge that moves further between two readings was filled or is
/// at fault, and one that rises further during a stop was filled.
constexpr std::int64_t largest_gauge_step = 1'000;
constexpr std::int64_t largest_slosh = 500;

void add_to(std::optional<std::int64_t>& total, std::optional<std::int64_t> more) {
  if (more) total = total.value_or(0) + *more;
}

std::int64_t millimetres(double kph, Duration took) {
  return std::llround(kph * static_cast<double>(took.count()) * (1 / 3.6));
}

/// The longest that a trip can go without a speed.
Duration longest_silence(const Moment& moment) {
  return std::max(moment.rules.trip_end_after, moment.patience);
}

}  // namespace

void LegTally::add(const LegTally& other) {
  distance_mm += other.distance_mm;
  add_to(idle_ms, other.idle_ms);
  add_to(fuel_used, other.fuel_used);
  add_to(battery_used, other.battery_used);
  top_speed_kph = std::max(top_speed_kph, other.top_speed_kph);
}

void Trips::take(const Moment& moment, Time segment, Findings& out) {
  if (trip_ && is_over(moment)) end(segment, out);
  if (speed_ && moment.at - speed_->at > longest_silence(moment)) speed_.reset();

  const std::optional<Step> step = step_to(moment);
  if (!trip_ && step && step->speed_kph >= moment.rules.trip_start_kph && !moment.ignition_off) {
    trip_ = Trip{.started_at = moment.at};
    was_idle_.reset();
  }
  if (trip_) {
    const bool has_news = step && drive(moment, *step);
    trip_->read_gauges(moment);
    if (moment.ignition_off) {
      trip_->leave_stop();
      trip_->reach(moment);
      end(segment, out);
    } else if (has_news) {
      trip_->report(segment, out);
    }
  }
  if (step) {
    speed_ = {moment.at, step->speed_kph};
    was_idle_ = moment.engine_running;
    if (was_idle_ && step->speed_kph >= moment.rules.rest_kph) was_idle_ = false;
  }
}

std::optional<Trips::Step> Trips::step_to(const Moment& moment) {
  if (moment.speed_kph) {
    fix_.reset();
    Step step{.speed_kph = *moment.speed_kph};
    if (!speed_) return step;
    step.took = moment.at - speed_->at;
    if (std::max(speed_->value, step.speed_kph) >= moment.rules.rest_kph) {
      step.distance_mm = millimetres((speed_->value + step.speed_kph) / 2, step.took);
    }
    return step;
  }
  if (!moment.position || moment.known_speed_kph || moment.signals.has(Signal::speed_kph))
    return {};

  const auto period_of = [](Time time) { return time.time_since_epoch() / fix_period; };
  if (fix_ && period_of(fix_->at) == period_of(moment.at)) return {};
  const std::optional<Timed<Position>> before = fix_;
  fix_ = {moment.at, *moment.position};
  if (!before || moment.at - before->at > longest_silence(moment)) return {};

  const Duration took = moment.at - before->at;
  const double metres = distance_m(before->value, *moment.position);
  if (metres < fix_noise_m) return Step{.took = took};
  const double kph = metres * 3.6 / seconds(took);
  if (kph > fastest_kph) return {};
  return Step{kph, took, millimetres(kph, took)};
}

bool Trips::is_over(const Moment& moment) const {
  const Duration since_moving = moment.at - trip_->reached_at;
  const bool is_at_rest = moment.speed_kph && *moment.speed_kph < moment.rules.rest_kph;
  return since_moving > longest_silence(moment) ||
         (trip_->stop && is_at_rest && since_moving >= moment.rules.trip_end_after);
}

bool Trips::drive(const Moment& moment, const Step& step) {
  Trip& trip = *trip_;
  LegTally& tally = trip.tally();
  tally.distance_mm += step.distance_mm;
  if (trip.odometer && trip.odometer->reckoned_mm)
    trip.odometer->reckoned_mm->value += step.distance_mm;
  if (was_idle_) add_to(tally.idle_ms, *was_idle_ ? step.took.count() : 0);
  if (!moment.speed_jumped) tally.top_speed_kph = std::max(tally.top_speed_kph, moment.speed_kph);

  const bool is_at_rest = step.speed_kph < moment.rules.rest_kph;
  if (trip.stop) {
    trip.stop->creep_mm = is_at_rest ? 0 : trip.stop->creep_mm + step.distance_mm;
    if (step.speed_kph < moment.rules.trip_start_kph && trip.stop->creep_mm < least_move_mm)
      return false;
    trip.leave_stop();
  }
  trip.reach(moment);
  if (is_at_rest) trip.stop = Stop{};

  const Duration age = moment.at - trip.started_at;
  const bool is_new_minute = age / 1min != (age - step.took) / 1min;
  const bool has_set_out = age >= 10s && age - step.took < 10s;
  return is_at_rest || is_new_minute || has_set_out;
}

void Trips::end(Time segment, Findings& out) {
  trip_->report(segment, out);
  out.legs.back().is_last = true;
  trip_.reset();
}

void Trips::Trip::reach(const Moment& moment) {
  reached_at = moment.at;
  if (moment.known_position) reached = moment.known_position;
  if (!start) start = reached;
}

void Trips::Trip::read_gauges(const Moment& moment) {
  const auto read = [&](Signal signal, std::optional<std::int64_t>& last,
                        std::optional<std::int64_t>& used) {
    if (!moment.signals.has(signal)) return;
    const std::int64_t level = moment.signals.steps(signal);
    if (last && std::abs(*last - level) <= largest_gauge_step) add_to(used, *last - level);
    last = level;
  };
  read(Signal::fuel_pct, fuel, tally().fuel_used);
  read(Signal::battery_pct, battery, tally().battery_used);

  // Between two moments at which the odometer moves on, it is exact however coarse it is, and its
  // distance replaces what was reckoned.
  if (!moment.signals.has(Signal::odometer_km)) return;
  const std::int64_t metres = moment.signals.steps(Signal::odometer_km);
  if (!odometer) odometer = {.metres = metres};
  if (metres == odometer->metres) return;
  if (const auto& reckoned = odometer->reckoned_mm) {
    const std::int64_t true_mm = (metres - odometer->metres) * 1'000;
    if (true_mm > 0 && true_mm <= millimetres(fastest_kph, moment.at - reckoned->at)) {
      news.distance_mm += true_mm - reckoned->value;
    }
  }
  odometer = {metres, Timed<std::int64_t>{moment.at, 0}};
}

void Trips::Trip::leave_stop() {
  if (!stop) return;
  for (auto* used : {&stop->tally.fuel_used, &stop->tally.battery_used}) {
    if (used->value_or(0) < -largest_slosh) used->reset();
  }
  news.add(stop->tally);
  stop.reset();
}

void Trips::Trip::report(Time segment, Findings& out) {
  leg.add(std::exchange(news, {}));
  const bool replaces = !out.legs.empty() && out.legs.back().segment == segment &&
                        out.legs.back().started_at == started_at;
  if (replaces) out.legs.pop_back();
  out.legs.push_back({segment, started_at, start, reached_at, reached, leg});
}

}  // namespace waybill::cloud
