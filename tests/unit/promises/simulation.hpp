#pragma once

#include <cstdint>

#include "cloud/ledger/audit_report.hpp"

namespace waybill::promises {

/// What a voyage went through.
struct Voyage {
  cloud::Totals totals;
  std::uint64_t messages = 0;
  std::uint64_t crashes = 0;
  std::uint64_t refusals = 0;

  bool operator==(const Voyage&) const = default;
};

/// A few virtual minutes of one gateway's real buffer, clock and uplink, two real bridges and the
/// real ledger, under the faults that the seed draws. Then the faults end, and all must drain.
/// Throws if a promise is broken.
Voyage simulate(std::uint64_t seed);

}  // namespace waybill::promises
