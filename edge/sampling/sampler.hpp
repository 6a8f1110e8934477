#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "edge/sampling/brake_keeper.hpp"
#include "edge/sampling/rules.hpp"
#include "shared/formats/precedence.hpp"
#include "shared/model/reading.hpp"

namespace waybill::edge {

/// One of a vehicle's inputs.
struct Input {
  /// Best first.
  enum class Kind : std::uint8_t { bus, bus_with_position, receiver };

  std::uint16_t number = 0;  ///< Of two of a kind, the lower is preferred.
  Kind kind = Kind::bus;
};

/// Fuses the readings of one vehicle, taken in order of time, into one reading per step.
///
/// A step's reading is stamped with its start, and holds the first value that each signal had in
/// it. Steps are counted from 1970, so the same input gives the same readings however it is cut up.
class Sampler {
 public:
  /// A reading up to `tolerance` older than the open step counts as part of it. An older one means
  /// that the clock was set back, or that another recording has begun.
  Sampler(std::shared_ptr<const SamplingRules> rules, Duration tolerance);

  /// Whether `add` would take a reading of this time as the start of something new.
  bool goes_back(Time at) const { return start_ && at < *start_ - tolerance_; }

  // Each appends the readings that it completes, with no vehicle id.

  void add(const Reading& reading, Input input, std::vector<Reading>& out);
  /// Lets time pass with no input, so that snapshots are sent while the vehicle is silent.
  void advance(Time now, std::vector<Reading>& out);
  /// Sends what the open step holds so far. More for the same step may follow.
  void send_step(std::vector<Reading>& out);
  /// Also sends the changes that were waiting for the next step.
  void flush(std::vector<Reading>& out);

 private:
  struct Sample {
    Time at;
    decltype(Extra::value) value;
    double longitude = 0;  ///< If `value` is a latitude.
  };
  struct Channel {
    std::optional<Signal> signal;
    const SamplingRule* rule = nullptr;
    formats::Precedence precedence;
    std::uint16_t input = 0;      ///< That `latest` came from.
    std::optional<Sample> first;  ///< In the open step.
    std::optional<Sample> latest;
    std::optional<Sample> sent;  ///< With the time of its step.
  };
  enum class Repeats { sent, left_out };

  void move_to(Time start, std::vector<Reading>& out);
  void close_step(std::vector<Reading>& out);
  void offer(Channel& channel, Sample sample, Input input);
  void send(Time start, Repeats repeats, std::vector<Reading>& out);
  std::optional<Sample> take_due(Channel& channel, Time start, Repeats repeats) const;
  bool still_holds(const Channel& channel, Time at) const;
  static bool differs(const Channel& channel, const Sample& sample, double deadband);

  std::shared_ptr<const SamplingRules> rules_;
  Duration tolerance_;
  std::optional<Time> start_;  ///< Of the open step.
  std::vector<Channel> signals_;
  std::map<std::string, Channel> extra_;
  std::vector<Time> heard_at_;  ///< By input.
  BrakeKeeper brakes_;
};

}  // namespace waybill::edge
