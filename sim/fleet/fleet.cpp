#include "sim/fleet/fleet.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "shared/model/record_json.hpp"
#include "shared/model/text.hpp"
#include "shared/runtime/config_error.hpp"

namespace waybill::sim {
namespace {

using std::chrono::seconds;

std::vector<const Maker*> find_makers(const std::vector<std::string>& names) {
  std::vector<const Maker*> found;
  for (const std::string& name : names) {
    const auto* maker = std::ranges::find(makers, name, &Maker::name);
    if (maker == makers.end()) {
      throw ConfigError(
          fmt::format("unknown maker {}: there are ford, toyota and bmw", quoted(name)));
    }
    found.push_back(maker);
  }
  if (found.empty()) {
    for (const Maker& maker : makers) found.push_back(&maker);
  }
  return found;
}

}  // namespace

Fleet::Fleet(FleetOptions options, std::function<void(std::string_view)> truth)
    : options_(std::move(options)), truth_(std::move(truth)), faults_(options_.seed, 0) {
  const std::vector<const Maker*> chosen = find_makers(options_.makers);
  members_.reserve(options_.vehicles);
  for (std::size_t i = 0; std::cmp_less(i, options_.vehicles); ++i) {
    const Maker* maker = chosen[i % chosen.size()];
    const std::string id =
        fmt::format("{}{}-{:03}", options_.prefix, maker->id_prefix, i / chosen.size() + 1);
    members_.push_back({id, maker, Vehicle(Chance(options_.seed, 2 * i + 1)),
                        Chance(options_.seed, 2 * i + 2), Witness(id)});
  }
}

std::vector<Payload> Fleet::advance(Time time) {
  std::string truth;
  Records sensed;
  for (std::size_t i = 0; i < members_.size(); ++i) {
    Member& member = members_[i];
    member.vehicle.drive_one_second();
    const Condition& condition = member.vehicle.condition();
    Reading reading{member.id, time, sense(condition, member.sensors)};
    publish({i, member.maker, member.maker->payload(reading)}, time, truth);
    if (truth_) {
      member.witness.watch(condition, time, truth);
      sensed.readings.push_back(std::move(reading));
    }
  }
  append_json_lines(truth, sensed);
  if (truth_) truth_(truth);
  auto now = due_.extract(time);
  return now ? std::move(now.mapped()) : std::vector<Payload>();
}

void Fleet::publish(Payload payload, Time time, std::string& truth) {
  time += seconds(payload.maker->publishes_after_s);
  if (faults_.happens(options_.duplicates)) {
    due_[time + seconds(faults_.whole(0, 20))].push_back(payload);
  }
  if (faults_.happens(options_.broken)) {
    Payload& broken = due_[time].emplace_back(payload);
    broken.json.resize(faults_.whole(10, static_cast<int>(payload.json.size()) - 2));
    JsonWriter(truth)
        .begin_object()
        .field("kind", "broken")
        .field("payload", broken.json)
        .end_object();
    truth += '\n';
  }
  if (faults_.happens(options_.disorder)) time += seconds(faults_.whole(1, 20));
  due_[time].push_back(std::move(payload));
}

std::vector<Payload> Fleet::finish() {
  if (truth_) {
    std::string truth;
    for (const Member& member : members_) member.witness.finish(truth);
    truth_(truth);
  }
  std::vector<Payload> rest;
  for (auto& [time, payloads] : std::exchange(due_, {})) {
    std::ranges::move(payloads, std::back_inserter(rest));
  }
  return rest;
}

}  // namespace waybill::sim
