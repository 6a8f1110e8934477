#pragma once

#include <compare>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "shared/model/time.hpp"

namespace waybill::cloud::kafka {

/// Kafka is away, or has refused something.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

using Offset = std::int64_t;
using Headers = std::vector<std::pair<std::string, std::string>>;

struct Partition {
  std::string topic;
  std::int32_t index = 0;

  auto operator<=>(const Partition&) const = default;
};

/// A record as it was read.
struct Message {
  Partition partition;
  Offset offset = 0;
  Time timestamp{};
  std::string key;
  std::string value;
  Headers headers;
};

/// A record to write. It borrows everything, for the length of the call.
struct Outgoing {
  const char* topic;
  std::string_view key;
  std::string_view value;
  const Headers& headers;
};

/// The offsets that a partition holds: `first` up to, but not including, `end`.
struct Extent {
  Offset first = 0;
  Offset end = 0;
};

}  // namespace waybill::cloud::kafka
