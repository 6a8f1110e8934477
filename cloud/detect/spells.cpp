#include "cloud/detect/spells.hpp"

#include "cloud/detect/details.hpp"

namespace waybill::cloud {
namespace {

/// Two readings of a slow source may be two different red lights.
constexpr int sightings_for_idling = 3;
/// A gauge that reads low at this many gaps in a row is low, however seldom it reports.
constexpr int gaps_for_low_level = 2;

/// Begins a spell, or continues it.
void observe(std::optional<Spell>& spell, const Moment& moment) {
  if (!spell) spell = {.since = moment.at};
  spell->seen_at = moment.at;
  if (!spell->place && !spell->raised) spell->place = moment.known_position;
}

/// True once for each spell: when it has lasted that long.
bool raise(Spell& spell, const Moment& moment, EventType type, Duration after) {
  if (spell.raised || moment.at - spell.since < after || !moment.rules.raises(type)) return false;
  spell.raised = true;
  return true;
}

EventVersion version_of(const Spell& spell, const Moment& moment, EventType type,
                        std::optional<Time> ended_at, std::string details) {
  return {.as_of = moment.at,
          .type = type,
          .started_at = spell.since,
          .ended_at = ended_at,
          .place = spell.place,
          .details = std::move(details)};
}

}  // namespace

void Idling::take(const Moment& moment, Findings& out) {
  if (spell_ && (moment.at - spell_->seen_at > moment.patience || !moment.engine_running)) {
    end(moment, spell_->seen_at, out);
  }
  if (!moment.engine_running.value_or(false) || !moment.known_speed_kph ||
      *moment.known_speed_kph >= moment.rules.rest_kph) {
    if (spell_) end(moment, moment.at, out);
    return;
  }
  // A speed that is only remembered can begin a spell, but is no evidence that it goes on.
  if (spell_ && !moment.speed_kph) return;
  observe(spell_, moment);
  if (sightings_ < sightings_for_idling) ++sightings_;
  if (sightings_ == sightings_for_idling &&
      raise(*spell_, moment, EventType::idling, moment.rules.idling_after)) {
    out.events.push_back(version_of(*spell_, moment, EventType::idling, std::nullopt, "{}"));
  }
}

void Idling::end(const Moment& moment, Time at, Findings& out) {
  if (spell_->raised) {
    out.events.push_back(version_of(*spell_, moment, EventType::idling, at,
                                    details("duration_s", duration_s(spell_->since, at))));
  }
  *this = {};
}

void Speeding::take(const Moment& moment, std::optional<double> fence_limit_kph, Findings& out) {
  const Rules& rules = moment.rules;
  if (spell_ && moment.at - spell_->seen_at > rules.max_gap) end(moment, spell_->seen_at, out);
  if (!moment.speed_kph) return;

  double limit_kph = rules.speed_limit_kph;
  if (fence_limit_kph && (limit_kph == 0 || *fence_limit_kph < limit_kph))
    limit_kph = *fence_limit_kph;
  const double excess_kph = *moment.speed_kph - limit_kph;
  if (limit_kph == 0 || excess_kph <= 0 || excess_kph < rules.speeding_over_kph) {
    if (spell_) end(moment, moment.at, out);
    return;
  }
  observe(spell_, moment);
  if (limit_kph_ == 0 || (excess_kph > speed_kph_ - limit_kph_ && !moment.speed_jumped)) {
    speed_kph_ = *moment.speed_kph;
    limit_kph_ = limit_kph;
  }
  if (raise(*spell_, moment, EventType::speeding, rules.speeding_after)) {
    report(moment, std::nullopt, out);
  }
}

void Speeding::report(const Moment& moment, std::optional<Time> ended_at, Findings& out) const {
  out.events.push_back(version_of(*spell_, moment, EventType::speeding, ended_at,
                                  details("top_speed_kph", speed_kph_, "limit_kph", limit_kph_,
                                          "duration_s", duration_s(spell_->since, ended_at))));
}

void Speeding::end(const Moment& moment, Time at, Findings& out) {
  if (spell_->raised) report(moment, at, out);
  *this = {};
}

void LowLevel::take(const Moment& moment, const Gauge& gauge, Findings& out) {
  const std::optional<double> level_pct = moment.signals.get(gauge.signal);
  if (!level_pct) return;
  const auto report = [&](std::optional<Time> ended_at) {
    out.events.push_back(
        version_of(*spell_, moment, gauge.type, ended_at, details("level_pct", level_pct_)));
  };

  if (spell_ && spell_->raised) {
    if (*level_pct <= gauge.rearm_pct) return;
    report(moment.at);
  }
  if (*level_pct >= gauge.low_pct) {
    *this = {};
    return;
  }
  if (spell_ && moment.at - spell_->seen_at > moment.rules.max_gap) {
    spell_.reset();
    if (gaps_ < gaps_for_low_level) ++gaps_;
  }
  observe(spell_, moment);
  if (raise(*spell_, moment, gauge.type, gaps_ == gaps_for_low_level ? Duration{0} : gauge.after)) {
    level_pct_ = *level_pct;
    report(std::nullopt);
  }
}

}  // namespace waybill::cloud
