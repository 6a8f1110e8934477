#pragma once

#include "sim/fleet/chance.hpp"
#include "sim/fleet/streets.hpp"

namespace waybill::sim {

/// What is really so of a vehicle, before any sensor has had its say.
struct Condition {
  GridPoint place;
  double speed_mps = 0;
  double fuel_pct = 0;
  double coolant_c = 0;
  bool ignition = true;
  bool braking_hard = false;  ///< During the last second.
};

/// A van on errands. It drives from junction to junction, slows for corners, waits at lights, now
/// and then brakes hard or races down a straight, and at each destination idles or parks. One
/// errand in five leaves the area.
class Vehicle {
 public:
  explicit Vehicle(Chance chance);

  void drive_one_second();
  const Condition& condition() const { return now_; }

 private:
  /// What the driver does on reaching the next junction.
  struct Plan {
    Junction next_step;
    double arrival_mps = 0;
    int halt_s = 0;
    bool parks = false;
  };

  void choose_destination();
  Junction choose_step(Junction at);
  void plan_leg();
  void wait_one_second();
  void move(double seconds);
  void reach_junction();

  Chance chance_;
  Condition now_;
  Junction from_;
  Junction step_{1, 0};
  double progress_ = 0;  ///< From 0 at `from_` to 1 at the next junction.
  Junction destination_;
  Plan plan_;
  double cruise_mps_ = 0;
  int halt_left_s_ = 0;
  int racing_legs_left_ = 0;
  bool hazard_ahead_ = false;
  int hard_brake_left_s_ = 0;
  double hard_brake_mps2_ = 0;
};

}  // namespace waybill::sim
