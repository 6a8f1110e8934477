#pragma once

#include <cmath>
#include <cstdint>
#include <random>

namespace waybill::sim {

/// Seeded chance. Each `stream` of a seed is independent, so that adding a vehicle or a fault
/// changes no other vehicle's drive.
class Chance {
 public:
  Chance(std::uint64_t seed, std::uint64_t stream) {
    std::seed_seq mixed{seed, seed >> 32, stream, stream >> 32};
    engine_.seed(mixed);
  }

  double between(double low, double high) {
    return low + (high - low) * static_cast<double>(engine_() >> 11) * 0x1p-53;
  }
  /// Both ends are included.
  int whole(int low, int high) { return static_cast<int>(std::floor(between(low, high + 1))); }
  bool happens(double probability) { return between(0, 1) < probability; }
  /// Bell-shaped, with that standard deviation, and never past three of them.
  double noise(double deviation) {
    return deviation * (between(-1, 1) + between(-1, 1) + between(-1, 1));
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace waybill::sim
