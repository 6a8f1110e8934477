#pragma once

#include <cstdint>

#include "shared/model/time.hpp"

namespace waybill {

/// One source's share of one start of an agent. Random, and never zero.
enum class RunId : std::uint64_t { none = 0 };

/// A record's place in its run, from 1.
using RecordNumber = std::uint64_t;

/// What the gateway adds to each record when it takes it in. Parsers leave it empty.
struct Stamp {
  RecordNumber number = 0;
  /// The epoch means unknown: the gateway never learned the time during that boot.
  Time accepted_at{};

  bool operator==(const Stamp&) const = default;
};

}  // namespace waybill
