#include "sim/fleet/vehicle.hpp"

#include <algorithm>
#include <vector>

namespace waybill::sim {
namespace {

constexpr double kph = 1 / 3.6;
constexpr double acceleration_mps2 = 1.6;
constexpr double gentle_braking_mps2 = 1.8;
constexpr double corner_mps = 25 * kph;
constexpr double racing_mps = 105 * kph;
constexpr double fuel_pct_per_km = 0.2;
constexpr double idle_fuel_pct_per_s = 0.0005;

GridPoint along(Junction from, Junction step, double progress) {
  return {from.east + step.east * progress, from.north + step.north * progress};
}

}  // namespace

Vehicle::Vehicle(Chance chance) : chance_(chance) {
  from_ = {chance_.whole(-3, 3), chance_.whole(-3, 3)};
  now_ = {.place = along(from_, step_, 0),
          .fuel_pct = chance_.happens(0.15) ? chance_.between(15.5, 17) : chance_.between(25, 95),
          .coolant_c = chance_.between(30, 80)};
  halt_left_s_ = chance_.whole(1, 10);
  choose_destination();
  step_ = choose_step(from_);
  plan_leg();
}

void Vehicle::choose_destination() {
  const int reach = chance_.happens(0.2) ? 7 : 4;
  destination_ = {chance_.whole(-reach, reach), chance_.whole(-reach, reach)};
}

/// Any way towards the destination, but never straight back.
Junction Vehicle::choose_step(Junction at) {
  std::vector<Junction> ways;
  for (const Junction way :
       {step_, Junction{-step_.north, step_.east}, {step_.north, -step_.east}}) {
    if (way.east * (destination_.east - at.east) + way.north * (destination_.north - at.north) >
        0) {
      ways.push_back(way);
    }
  }
  if (ways.empty()) return {-step_.north, step_.east};
  return ways[chance_.whole(0, static_cast<int>(ways.size()) - 1)];
}

void Vehicle::plan_leg() {
  const Junction next = from_ + step_;
  if (racing_legs_left_ == 0 && chance_.happens(0.01)) racing_legs_left_ = 5;
  if (racing_legs_left_ > 0 && --racing_legs_left_ > 0) {
    cruise_mps_ = racing_mps;
    hazard_ahead_ = false;
    plan_ = {.next_step = step_, .arrival_mps = racing_mps};
    return;
  }
  cruise_mps_ = chance_.between(50, 68) * kph;
  hazard_ahead_ = chance_.happens(0.07);
  plan_ = {};
  if (next == destination_) {
    plan_.parks = now_.fuel_pct < 13 || chance_.happens(0.5);
    plan_.halt_s = plan_.parks ? chance_.whole(90, 420) : chance_.whole(200, 260);
    choose_destination();
  } else if (chance_.happens(0.25)) {
    plan_.halt_s = chance_.whole(5, 40);
  }
  plan_.next_step = choose_step(next);
  if (plan_.halt_s == 0) plan_.arrival_mps = plan_.next_step == step_ ? cruise_mps_ : corner_mps;
}

void Vehicle::drive_one_second() {
  if (hazard_ahead_ && progress_ > 0.25 && progress_ < 0.6 && now_.speed_mps > 49 * kph) {
    hazard_ahead_ = false;
    hard_brake_left_s_ = 2;
    hard_brake_mps2_ = chance_.between(5.5, 6.5);
  }
  now_.braking_hard = hard_brake_left_s_ > 0;
  if (halt_left_s_ > 0) {
    wait_one_second();
  } else {
    for (int tenth = 0; tenth < 10 && halt_left_s_ == 0; ++tenth) move(0.1);
  }
  if (now_.braking_hard) --hard_brake_left_s_;
  if (now_.ignition) now_.fuel_pct = std::max(now_.fuel_pct - idle_fuel_pct_per_s, 2.0);
  now_.coolant_c += now_.ignition ? (90 - now_.coolant_c) / 120 : (12 - now_.coolant_c) / 2'000;
}

void Vehicle::wait_one_second() {
  if (--halt_left_s_ > 5 || now_.ignition) return;
  now_.ignition = true;
  if (now_.fuel_pct < 13) now_.fuel_pct = chance_.between(85, 98);
}

void Vehicle::move(double seconds) {
  // A block's length depends on how the street bends just here.
  const Ground here = to_ground(now_.place);
  const Ground ahead = to_ground(along(from_, step_, progress_ + 0.001));
  const double block_m = std::hypot(ahead.east_m - here.east_m, ahead.north_m - here.north_m) * 1e3;

  const double left_m = (1 - progress_) * block_m;
  const double stoppable_mps =
      std::sqrt(plan_.arrival_mps * plan_.arrival_mps + 2 * gentle_braking_mps2 * left_m);
  const double change_mps2 =
      now_.braking_hard
          ? -hard_brake_mps2_
          : std::clamp((std::min(cruise_mps_, stoppable_mps) - now_.speed_mps) / seconds,
                       -1.3 * gentle_braking_mps2, acceleration_mps2);
  now_.speed_mps = std::max(now_.speed_mps + change_mps2 * seconds, 0.0);

  const double moved_m = now_.speed_mps * seconds;
  now_.fuel_pct -= fuel_pct_per_km * moved_m / 1'000;
  progress_ += moved_m / block_m;
  if (progress_ >= 1) reach_junction();
  now_.place = along(from_, step_, progress_);
}

void Vehicle::reach_junction() {
  from_ = from_ + step_;
  step_ = plan_.next_step;
  progress_ -= 1;
  halt_left_s_ = plan_.halt_s;
  if (halt_left_s_ > 0) now_.speed_mps = 0;
  now_.ignition = !plan_.parks;
  plan_leg();
}

}  // namespace waybill::sim
