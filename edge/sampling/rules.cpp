#include "edge/sampling/rules.hpp"

#include <numeric>

#include "shared/formats/precedence.hpp"

namespace waybill::edge {
namespace {

using namespace std::chrono_literals;

/// The detectors take a longer silence in the speed for a gap in the data.
constexpr Duration speed_heartbeat = 3s;

Duration read_period(const Config& key, Duration fallback) {
  const Duration period = key.duration_or(fallback);
  if (period <= 0ms || period % formats::finest_interval != 0ms) {
    key.fail("must be 100ms, or a multiple of that");
  }
  return period;
}

SamplingRule read_rule(const Config& table, const SamplingRule& defaults) {
  SamplingRule rule{.interval = read_period(table["interval"], defaults.interval),
                    .heartbeat = read_period(table["heartbeat"], defaults.heartbeat)};
  if (const Config deadband = table["deadband"]) {
    rule.deadband = deadband.number();
    if (*rule.deadband < 0) deadband.fail("cannot be negative");
  }
  return rule;
}

}  // namespace

SamplingRules read_sampling_rules(const Config& table) {
  SamplingRules rules;
  rules.snapshot = read_period(table["snapshot"], rules.snapshot);
  rules.other.interval = read_period(table["interval"], rules.other.interval);
  rules.other.heartbeat = read_period(table["heartbeat"], rules.snapshot);
  rules.brake_ms2 = table["brake_ms2"].number_or(rules.brake_ms2);
  if (rules.brake_ms2 <= 0) table["brake_ms2"].fail("must be above zero");

  rules.step = rules.other.interval;
  const auto read = [&rules](const Config& entry, const SamplingRule& defaults) {
    const SamplingRule rule = read_rule(entry, defaults);
    rules.step = Duration(std::gcd(rules.step.count(), rule.interval.count()));
    return rule;
  };
  for (const SignalInfo& about : catalogue) {
    if (about.signal == Signal::longitude) continue;
    SamplingRule defaults = rules.other;
    if (about.signal == Signal::speed_kph) {
      defaults.heartbeat = std::min(defaults.heartbeat, speed_heartbeat);
    }
    const std::string_view key = about.signal == Signal::latitude ? "position" : about.name;
    rules.signals[index_of(about.signal)] = read(table["signals"][key], defaults);
  }
  for (const char* half : {"latitude", "longitude"}) {
    if (const Config entry = table["signals"][half]) entry.fail("is sampled as part of `position`");
  }
  if (const Config extra = table["extra"]) {
    for (const Config& entry : extra.members()) rules.extra[entry.key()] = read(entry, rules.other);
  }
  return rules;
}

}  // namespace waybill::edge
