#include "edge/sampling/sampler.hpp"

#include <cmath>
#include <numbers>
#include <utility>

namespace waybill::edge {
namespace {

Time start_of(Duration period, Time at) {
  return at - at.time_since_epoch() % period;
}

/// The angle between two directions, in degrees.
double turn(double from, double to) {
  return std::abs(std::remainder(to - from, 360));
}

}  // namespace

Sampler::Sampler(std::shared_ptr<const SamplingRules> rules, Duration tolerance)
    : rules_(std::move(rules)), tolerance_(tolerance), brakes_(rules_->brake_ms2) {
  for (const SignalInfo& about : catalogue) {
    if (about.signal == Signal::longitude) continue;
    signals_.push_back({.signal = about.signal, .rule = &rules_->signals[index_of(about.signal)]});
  }
}

void Sampler::add(const Reading& reading, Input input, std::vector<Reading>& out) {
  const Time at = reading.measured_at;
  advance(at, out);
  if (heard_at_.size() <= input.number) heard_at_.resize(input.number + 1);
  heard_at_[input.number] = at;

  for (Channel& channel : signals_) {
    if (const std::optional<double> value = reading.signals.get(*channel.signal)) {
      const bool is_position = channel.signal == Signal::latitude;
      const double longitude = is_position ? reading.signals.get(Signal::longitude).value_or(0) : 0;
      offer(channel, {at, *value, longitude}, input);
    }
  }
  for (const Extra& extra : reading.extra) {
    Channel& channel = extra_[extra.name];
    if (channel.rule == nullptr) {
      const auto named = rules_->extra.find(extra.name);
      channel.rule = named == rules_->extra.end() ? &rules_->other : &named->second;
    }
    offer(channel, {at, extra.value}, input);
  }
}

void Sampler::advance(Time now, std::vector<Reading>& out) {
  const Time start = start_of(rules_->step, now);
  if (!start_ || start > *start_ || goes_back(now)) move_to(start, out);
}

void Sampler::move_to(Time start, std::vector<Reading>& out) {
  if (start_ && start == *start_ + rules_->step) {
    close_step(out);
  } else {
    flush(out);
  }
  if (start_ && start < *start_) brakes_ = BrakeKeeper(rules_->brake_ms2);
  start_ = start;
}

void Sampler::close_step(std::vector<Reading>& out) {
  send_step(out);
  for (Channel& channel : signals_) channel.first.reset();
  for (auto& [name, channel] : extra_) channel.first.reset();
}

void Sampler::send_step(std::vector<Reading>& out) {
  if (start_) send(*start_, Repeats::sent, out);
}

void Sampler::flush(std::vector<Reading>& out) {
  close_step(out);
  if (start_) send(*start_ + rules_->step, Repeats::left_out, out);
}

void Sampler::offer(Channel& channel, Sample sample, Input input) {
  const bool same_input = channel.latest && channel.input == input.number;
  if (same_input) channel.precedence = {};  // An input's kind can change, at its first position.
  const std::uint32_t rank = static_cast<std::uint32_t>(input.kind) << 16 | input.number;
  if (!channel.precedence.admit(rank, sample.at, formats::patience_for(channel.signal))) return;
  if (channel.signal == Signal::speed_kph) {
    if (!same_input) brakes_.change_sensor();
    brakes_.add({sample.at, std::get<double>(sample.value)});
  }
  if (!channel.first || !same_input) channel.first = sample;
  channel.latest = std::move(sample);
  channel.input = input.number;
}

void Sampler::send(Time start, Repeats repeats, std::vector<Reading>& out) {
  Reading row{.measured_at = start};
  std::optional<BrakeKeeper::Speed> speed;
  for (Channel& channel : signals_) {
    const std::optional<Sample> sample = take_due(channel, start, repeats);
    if (!sample) continue;
    const double value = std::get<double>(sample->value);
    if (channel.signal == Signal::speed_kph) {
      speed = {sample->at, value};
    } else {
      row.signals.set(*channel.signal, value);
    }
    if (channel.signal == Signal::latitude) row.signals.set(Signal::longitude, sample->longitude);
  }
  for (auto& [name, channel] : extra_) {
    std::optional<Sample> sample = take_due(channel, start, repeats);
    if (!sample) continue;
    if (row.extra.size() == max_extras) out.push_back(std::exchange(row, {.measured_at = start}));
    row.extra.push_back({name, std::move(sample->value)});
  }

  std::vector<Reading> later;
  for (const BrakeKeeper::Speed each : brakes_.settle(start, speed)) {
    Reading& reading = each.at == start ? row : (each.at < start ? out : later).emplace_back();
    reading.measured_at = each.at;
    reading.signals.set(Signal::speed_kph, each.kph);
  }
  if (!row.signals.empty() || !row.extra.empty()) out.push_back(std::move(row));
  out.insert(out.end(), later.begin(), later.end());
}

std::optional<Sampler::Sample> Sampler::take_due(Channel& channel, Time start,
                                                 Repeats repeats) const {
  const bool fresh = channel.first.has_value();
  if (!fresh && !still_holds(channel, start)) return std::nullopt;
  const std::optional<Sample>& sample = fresh ? channel.first : channel.latest;

  if (channel.sent) {
    const SamplingRule& rule = *channel.rule;
    const auto sent_in_this = [&](Duration period) {
      return start_of(period, channel.sent->at) == start_of(period, start);
    };
    const bool is_news =
        (fresh && !rule.deadband) || differs(channel, *sample, rule.deadband.value_or(0));
    const bool is_repeat_due =
        repeats == Repeats::sent &&
        (!sent_in_this(rules_->snapshot) || !sent_in_this(std::max(rule.heartbeat, rule.interval)));
    if (!is_repeat_due && (!is_news || sent_in_this(rule.interval))) return std::nullopt;
  }
  channel.sent = sample;
  channel.sent->at = start;
  return sample;
}

/// Whether the latest value may be given as the value at a later time.
bool Sampler::still_holds(const Channel& channel, Time at) const {
  if (!channel.latest || formats::is_fleeting(channel.signal)) return false;
  const auto is_recent = [&](Time heard) {
    return std::chrono::abs(at - heard) <= formats::patience_for(channel.signal);
  };
  if (channel.signal == Signal::coolant_c || channel.signal == Signal::outside_c) {
    return is_recent(channel.latest->at);
  }
  // A state may be sent only when it changes. But a bus that falls silent is not still "on".
  const bool is_on =
      channel.signal == Signal::ignition && std::get<double>(channel.latest->value) != 0;
  return (channel.signal && !is_on) || is_recent(heard_at_[channel.input]);
}

bool Sampler::differs(const Channel& channel, const Sample& sample, double deadband) {
  const double* before = std::get_if<double>(&channel.sent->value);
  const double* now = std::get_if<double>(&sample.value);
  if (before == nullptr || now == nullptr) return sample.value != channel.sent->value;
  if (channel.signal == Signal::heading_deg) return turn(*before, *now) > deadband;
  if (channel.signal != Signal::latitude) return std::abs(*now - *before) > deadband;
  constexpr double metres_per_degree = 111'195;
  const double east =
      turn(channel.sent->longitude, sample.longitude) * std::cos(*now * std::numbers::pi / 180);
  return std::hypot(*now - *before, east) * metres_per_degree > deadband;
}

}  // namespace waybill::edge
