#pragma once

#include "cloud/detect/senses.hpp"

namespace waybill::cloud {

/// Raises one event for each manoeuvre, at its first hard step, and revises it at each further one.
class HardBrake {
 public:
  void take(const Moment& moment, Findings& out);

  static auto fields(auto& self) { return std::tie(self.recent_, self.manoeuvre_); }

 private:
  struct Manoeuvre {
    Timed<double> from;
    Timed<double> to;
    double peak_mps2 = 0;
    std::optional<Position> place;

    static auto fields(auto& self) {
      return std::tie(self.from, self.to, self.peak_mps2, self.place);
    }
  };

  /// The newest speed that is old enough to measure a slope from.
  std::optional<Timed<double>> baseline(Time now) const;
  void remember(Timed<double> speed);

  /// Newest first: the first speed in each quarter of a second that had one.
  std::array<std::optional<Timed<double>>, 4> recent_;
  std::optional<Manoeuvre> manoeuvre_;
};

}  // namespace waybill::cloud
