#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string_view>

#include "shared/model/result.hpp"
#include "shared/model/time.hpp"

namespace waybill::formats {

/// What a wall clock shows, such as `std::chrono::local_days{2027y / 1 / 2} + 12h`.
using LocalTime = std::chrono::local_time<Duration>;

/// A date and time as some text gave it.
struct WrittenTime {
  LocalTime clock;
  bool is_utc;  ///< The text had an offset, which has been taken off.
};

/// Reads all of `text` by a `strptime` pattern. `%Y` takes four digits, `%S` any decimals, and
/// `%z` `Z`, `+0100` or `+01:00`. Nothing for a date that does not exist.
std::optional<WrittenTime> read_written_time(std::string_view pattern, std::string_view text);

/// A zone of the system's time zone database. Cheap to copy, and safe on any thread.
class TimeZone {
 public:
  /// A name such as `Europe/Amsterdam` or `UTC`, or a fixed offset such as `+01:00`.
  static Result<TimeZone> find(std::string_view name);

  struct Instant {
    /// Clocks skip an hour when they go forward, and repeat one when they go back.
    enum class Kind { unique, skipped, repeated };
    Kind kind;
    Time time;  ///< By the offset from before the change, unless it is unique.
  };
  Instant to_utc(LocalTime local) const;
  LocalTime to_local(Time time) const;

 private:
  struct Rules;
  explicit TimeZone(std::shared_ptr<const Rules> rules) : rules_(std::move(rules)) {}

  std::shared_ptr<const Rules> rules_;
};

}  // namespace waybill::formats
