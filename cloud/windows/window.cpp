#include "cloud/windows/window.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace waybill::cloud {
namespace {

/// No name holds a control character, so the parts cannot run into each other.
std::string key_of(std::initializer_list<std::string_view> parts) {
  std::string key;
  for (const std::string_view part : parts) key.append(part).push_back('\n');
  return key;
}

template <class Number>
std::string spell(const std::optional<Number>& number) {
  return number ? std::to_string(*number) : "";
}

/// Orders the names that a line or station has been given: any before none, then the latest.
auto precedence(Time at, std::string_view name, std::string_view mode,
                const std::optional<Coordinates>& place) {
  const Coordinates where = place.value_or(Coordinates{});
  return std::tuple(!name.empty(), at, name, mode, where.latitude_e7, where.longitude_e7);
}

void summarise(std::vector<std::int32_t>& values, Figures& figures) {
  figures.count = static_cast<std::int32_t>(values.size());
  figures.sum_s = std::accumulate(values.begin(), values.end(), std::int64_t{0});
  figures.p90_s = figures.max_s = 0;
  if (values.empty()) return;
  const auto nearest_rank = static_cast<std::ptrdiff_t>((values.size() * 9 + 9) / 10);
  const auto p90 = values.begin() + nearest_rank - 1;
  std::ranges::nth_element(values, p90);
  figures.p90_s = *p90;
  figures.max_s = *std::max_element(p90, values.end());
}

}  // namespace

bool Window::Version::outranks(const Version& other) const {
  return std::tie(measured_at, rank) > std::tie(other.measured_at, other.rank);
}

bool Window::Version::operator<(const Version& other) const {
  if (measured_at != other.measured_at || rank != other.rank) return other.outranks(*this);
  const auto id = [](const Group* group) { return group != nullptr ? group->id : ""; };
  return std::ranges::lexicographical_compare(groups, other.groups, {}, id, id);
}

Window::Effect Window::add(const Delay& delay, Time received_at) {
  const auto day = delay.service_date
                       ? std::optional(delay.service_date->time_since_epoch().count())
                       : std::nullopt;
  std::string key =
      key_of({delay.cancelled ? "c" : "d", delay.trip_id, spell(day), spell(delay.start_time_s),
              delay.stop_id, delay.stop_id.empty() ? spell(delay.stop_sequence) : ""});
  return add(std::move(key), delay.cancelled ? Kind::cancellation : Kind::delay,
             {delay.measured_at, delay.delay_s},
             {{{delay.line_id, delay.line_name, delay.mode},
               {delay.station_id, delay.station_name, {}, delay.station_place},
               {delay.operator_id, delay.operator_name}}},
             received_at);
}

Window::Effect Window::add(const Arrival& arrival, Time received_at) {
  holds_waits_ = true;
  return add(
      key_of({"w", arrival.line_id, arrival.stop_id, arrival.platform, arrival.vehicle_id,
              std::to_string(unix_ms(arrival.measured_at))}),
      Kind::wait, {arrival.measured_at, -arrival.wait_s},
      {{{arrival.line_id, arrival.line_name, arrival.mode}, {arrival.stop_id, arrival.stop_name}}},
      received_at);
}

Window::Effect Window::add(std::string key, Kind kind, Version version,
                           const std::array<Naming, 3>& namings, Time received_at) {
  bool renamed = false;
  for (std::size_t i = 0; i < namings.size(); ++i) {
    const auto& [id, name, mode, place] = namings[i];
    if (id.empty()) continue;
    auto& [stored_id, group] = *groups_[i].try_emplace(std::string(id)).first;
    group.id = stored_id;
    version.groups[i] = &group;
    Figures& named = group.next;
    if (precedence(version.measured_at, name, mode, place) >
        precedence(group.named_at, named.name, named.mode, named.place)) {
      group.named_at = version.measured_at;
      named.name = name;
      named.mode = mode;
      named.place = place;
      renamed = true;
    }
  }
  version.groups.back() = &groups_.back()[""];

  Measurement& measurement =
      measurements_.try_emplace(std::move(key), Measurement{kind}).first->second;
  const auto [stored, is_new] = measurement.first_received.try_emplace(version, received_at);
  versions_ += is_new;
  if (is_new) return Effect::added;
  const bool is_sooner = received_at < stored->second;
  if (is_sooner) stored->second = received_at;
  return is_sooner || renamed ? Effect::amended : Effect::none;
}

void Window::tally(const Measurement& measurement) const {
  const auto& versions = measurement.first_received;
  const Version& best = versions.rbegin()->first;
  const auto timely = std::find_if(versions.rbegin(), versions.rend(),
                                   [&](const auto& entry) { return entry.second <= closes_at_; });
  const Version* best_timely = timely == versions.rend() ? nullptr : &timely->first;
  const Version* counted = late_ == LatePolicy::revise ? &best : best_timely;
  const bool is_late = best_timely == nullptr || best.outranks(*best_timely);

  for (Group* group : best.groups) {
    if (group != nullptr && is_late && measurement.kind != Kind::cancellation) ++group->next.late;
  }
  if (counted == nullptr) return;
  for (Group* group : counted->groups) {
    if (group == nullptr) continue;
    if (measurement.kind == Kind::cancellation) {
      ++group->next.cancelled;
    } else if (!counted->rank) {
      ++group->next.unknown;
    } else {
      group->values.push_back(measurement.kind == Kind::wait ? -*counted->rank : *counted->rank);
    }
  }
}

std::vector<Window::Change> Window::take_changes() {
  for (const auto& [key, measurement] : measurements_) tally(measurement);

  std::vector<Change> changes;
  for (std::size_t dimension = 0; dimension < groups_.size(); ++dimension) {
    for (auto& [id, group] : groups_[dimension]) {
      Figures& next = group.next;
      summarise(group.values, next);
      const bool is_empty = next.count + next.late + next.cancelled + next.unknown == 0;
      const bool replaces = group.given.has_value();
      if (is_empty ? replaces : group.given != next) {
        group.given = is_empty ? std::nullopt : std::optional(next);
        changes.push_back(
            {static_cast<Dimension>(dimension), id, is_empty ? nullptr : &*group.given, replaces});
      }
      group.values.clear();
      next.late = next.cancelled = next.unknown = 0;
    }
  }
  return changes;
}

}  // namespace waybill::cloud
