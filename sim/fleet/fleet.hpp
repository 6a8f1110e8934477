#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "sim/fleet/makers.hpp"
#include "sim/fleet/witness.hpp"

namespace waybill::sim {

struct FleetOptions {
  std::int64_t vehicles = 30;
  std::int64_t seed = 1;
  std::string prefix;               ///< Before each vehicle's id.
  std::vector<std::string> makers;  ///< Those that take turns in the fleet; all, if empty.
  // The share of payloads that are sent twice, sent late, or followed by a broken copy.
  double duplicates = 0;
  double disorder = 0;
  double broken = 0;
};

struct Payload {
  std::size_t vehicle = 0;
  const Maker* maker = nullptr;
  std::string json;
};

/// The vehicles, and what their makers publish. The same options give the same output.
class Fleet {
 public:
  /// Throws ConfigError for an unknown maker. `truth`, if given, takes JSON Lines: each reading,
  /// event, trip and broken payload.
  Fleet(FleetOptions options, std::function<void(std::string_view)> truth);

  /// Drives every vehicle on to `time`, a second after the last, and gives what is published then.
  std::vector<Payload> advance(Time time);
  /// Gives all that was still to be published.
  std::vector<Payload> finish();

 private:
  struct Member {
    std::string id;
    const Maker* maker;
    Vehicle vehicle;
    Chance sensors;
    Witness witness;
  };

  void publish(Payload payload, Time time, std::string& truth);

  FleetOptions options_;
  std::function<void(std::string_view)> truth_;
  Chance faults_;
  std::vector<Member> members_;
  std::map<Time, std::vector<Payload>> due_;
};

}  // namespace waybill::sim
