#include "edge/sampling/fusion.hpp"

#include <algorithm>
#include <deque>

#include "edge/sampling/sampler.hpp"
#include "shared/model/text.hpp"

namespace waybill::edge {
namespace {

using namespace std::chrono_literals;

/// How far a live fix's own time may be from the gateway's clock, and still be fused by that clock.
constexpr Duration live_tolerance = 3s;
/// How far out of order the frames of a log's several buses may be.
constexpr Duration log_tolerance = 100ms;
/// How long after a step's end its last frames may still be on their way.
constexpr Duration live_delay = 200ms;

/// Readings are fused only with those on the same clock, so a vehicle has three samplers: for live
/// input on the gateway's clock, for live fixes that are not near it, and for logs.
class VehicleFusion final : public Fusion {
 public:
  VehicleFusion(std::string_view vehicle, const std::shared_ptr<const SamplingRules>& rules)
      : vehicle_(vehicle),
        rules_(rules),
        live_(rules, live_tolerance),
        fixes_(rules, log_tolerance),
        logs_(rules, log_tolerance) {}

  void add(const SourceSettings& source, Origin origin, std::vector<Reading> readings,
           Time now) override {
    Feed& feed = feed_of(source);
    for (Reading& reading : readings) {
      if (origin == Origin::file) {
        feed.waiting.push_back(std::move(reading));
      } else {
        add_live(reading, feed.input_for(reading), now);
      }
    }
    merge_logs();
  }

  void collect(Time now, std::vector<Reading>& out) override {
    if (uses_gateway_clock_) live_.advance(now - live_delay, gateway_timed_);
    fixes_.send_step(own_timed_);
    // A log's position is committed after this call, so none of its data may stay behind.
    logs_.send_step(own_timed_);
    hand_over(out);
  }

  void flush(Time /*now*/, std::vector<Reading>& out) override {
    live_.send_step(gateway_timed_);
    fixes_.flush(own_timed_);
    logs_.flush(own_timed_);
    hand_over(out);
  }

  bool is_running(Time now) const override {
    return running_at_ && std::chrono::abs(now - *running_at_) <= live_tolerance;
  }

  void set_more_to_come(const SourceSettings& source, bool more) override {
    feed_of(source).more_to_come = more;
    merge_logs();
  }

  bool is_ahead(const SourceSettings& source) const override {
    const auto feed = std::ranges::find(feeds_, source.name, &Feed::name);
    return feed != feeds_.end() && !feed->waiting.empty();
  }

 private:
  struct Feed {
    std::string name;
    Input input;
    bool more_to_come = false;
    std::deque<Reading> waiting;  ///< At most one piece of a log.

    /// Once a bus has given a position, its speed may be from GNSS too.
    Input input_for(const Reading& reading) {
      if (input.kind == Input::Kind::bus && reading.signals.has(Signal::latitude)) {
        input.kind = Input::Kind::bus_with_position;
      }
      return input;
    }
  };

  Feed& feed_of(const SourceSettings& source) {
    const auto found = std::ranges::find(feeds_, source.name, &Feed::name);
    if (found != feeds_.end()) return *found;
    const bool is_bus = equal_ignoring_case(source.format.format, "candump");
    const Input input{static_cast<std::uint16_t>(feeds_.size()),
                      is_bus ? Input::Kind::bus : Input::Kind::receiver};
    return feeds_.emplace_back(Feed{.name = source.name, .input = input});
  }

  void add_live(Reading& reading, Input input, Time now) {
    constexpr double surely_moving_kph = 10;  // Above what a parked receiver drifts at.
    if (reading.signals.get(Signal::speed_kph) >= surely_moving_kph ||
        reading.signals.get(Signal::engine_rpm) > 0) {
      running_at_ = now;
    }
    uses_gateway_clock_ = uses_gateway_clock_ || reading.gateway_timed;
    const bool is_near = std::chrono::abs(reading.measured_at - now) <= live_tolerance;
    if (reading.gateway_timed || (uses_gateway_clock_ && is_near)) {
      reading.measured_at = std::min(reading.measured_at, now);
      live_.add(reading, input, gateway_timed_);
    } else {
      add_own_timed(fixes_, reading, input);
    }
  }

  /// A recording that starts over owes nothing to the one before.
  void add_own_timed(Sampler& sampler, const Reading& reading, Input input) {
    if (sampler.goes_back(reading.measured_at)) {
      sampler.flush(own_timed_);
      sampler = Sampler(rules_, log_tolerance);
    }
    sampler.add(reading, input, own_timed_);
  }

  /// Samples the waiting readings in order of time, for as long as no log can bring an earlier one.
  void merge_logs() {
    while (true) {
      Feed* earliest = nullptr;
      for (Feed& feed : feeds_) {
        if (feed.waiting.empty()) {
          if (feed.more_to_come) return;
        } else if (earliest == nullptr ||
                   feed.waiting.front().measured_at < earliest->waiting.front().measured_at) {
          earliest = &feed;
        }
      }
      if (earliest == nullptr) return;
      const Reading& next = earliest->waiting.front();
      add_own_timed(logs_, next, earliest->input_for(next));
      earliest->waiting.pop_front();
    }
  }

  void hand_over(std::vector<Reading>& out) {
    for (Reading& reading : gateway_timed_) reading.gateway_timed = true;
    for (std::vector<Reading>* ready : {&own_timed_, &gateway_timed_}) {
      for (Reading& reading : *ready) {
        reading.vehicle_id = vehicle_;
        out.push_back(std::move(reading));
      }
      ready->clear();
    }
  }

  std::string vehicle_;
  std::shared_ptr<const SamplingRules> rules_;
  std::deque<Feed> feeds_;
  Sampler live_;
  Sampler fixes_;
  Sampler logs_;
  std::vector<Reading> gateway_timed_;
  std::vector<Reading> own_timed_;
  bool uses_gateway_clock_ = false;
  std::optional<Time> running_at_;
};

}  // namespace

FusionMaker configure_fusion(const Config& file) {
  auto rules = std::make_shared<const SamplingRules>(read_sampling_rules(file["sampling"]));
  return
      [rules](std::string_view vehicle) { return std::make_unique<VehicleFusion>(vehicle, rules); };
}

}  // namespace waybill::edge
