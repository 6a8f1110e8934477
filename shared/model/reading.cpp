#include "shared/model/reading.hpp"

namespace waybill {

std::optional<Error> check_measured_at(Time measured_at, Time accepted_at) {
  using namespace std::chrono;
  constexpr Time earliest = sys_days(2000y / January / 1);
  if (measured_at < earliest) {
    return Error{"measured at " + format_time(measured_at) + ", which is before 2000"};
  }
  if (measured_at - 5min > accepted_at) {
    return Error{"measured at " + format_time(measured_at) +
                 ", over 5 minutes after it was taken in at " + format_time(accepted_at)};
  }
  return std::nullopt;
}

}  // namespace waybill
