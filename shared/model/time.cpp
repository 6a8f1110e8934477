#include "shared/model/time.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "shared/model/text.hpp"

namespace waybill {
namespace {

using namespace std::chrono;

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

/// The two digits at `at`, or -1.
inline int two_digits(std::string_view text, std::size_t at) {
  if (at + 2 > text.size() || !is_digit(text[at]) || !is_digit(text[at + 1])) return -1;
  return (text[at] - '0') * 10 + (text[at + 1] - '0');
}

std::optional<minutes> parse_offset(std::string_view text) {
  if (text == "Z" || text == "z") return minutes(0);
  if (text.empty() || (text[0] != '+' && text[0] != '-')) return std::nullopt;
  const int hour = two_digits(text, 1);
  int minute = -1;
  if (text.size() == 3) minute = 0;
  if (text.size() == 5) minute = two_digits(text, 3);
  if (text.size() == 6 && text[3] == ':') minute = two_digits(text, 4);
  if (hour < 0 || hour > 23 || minute < 0 || minute > 59) return std::nullopt;
  return minutes((text[0] == '-' ? -1 : 1) * (hour * 60 + minute));
}

}  // namespace

std::string format_time(Time time) {
  if (!is_printable(time)) return std::to_string(unix_ms(time)) + " ms from 1970";
  const auto midnight = floor<days>(time);
  const year_month_day date(midnight);
  const hh_mm_ss clock(time - midnight);

  std::string text = "0000-00-00T00:00:00.000Z";
  const auto put = [&](std::size_t last_digit, std::int64_t value) {
    for (; value > 0; value /= 10) text[last_digit--] = static_cast<char>('0' + value % 10);
  };
  put(3, static_cast<int>(date.year()));
  put(6, static_cast<unsigned>(date.month()));
  put(9, static_cast<unsigned>(date.day()));
  put(12, clock.hours().count());
  put(15, clock.minutes().count());
  put(18, clock.seconds().count());
  put(22, clock.subseconds().count());
  return text;
}

std::optional<Time> parse_time(std::string_view text) {
  if (text.size() < 20 || text[4] != '-' || text[7] != '-' || text[13] != ':' || text[16] != ':' ||
      (text[10] != 'T' && text[10] != 't' && text[10] != ' ')) {
    return std::nullopt;
  }
  const int century = two_digits(text, 0), y = two_digits(text, 2);
  const int mo = two_digits(text, 5), d = two_digits(text, 8);
  const int h = two_digits(text, 11), mi = two_digits(text, 14), s = two_digits(text, 17);
  if ((century | y | mo | d | h | mi | s) < 0 || h > 23 || mi > 59 || s > 60) return std::nullopt;
  const year_month_day date{year(century * 100 + y), month(mo), day(d)};
  if (!date.ok()) return std::nullopt;

  std::size_t at = 19;
  int ms = 0;
  if (text[at] == '.' || text[at] == ',') {
    const std::size_t first = ++at;
    for (const int weight : {100, 10, 1}) {
      if (at < text.size() && is_digit(text[at])) ms += (text[at++] - '0') * weight;
    }
    while (at < text.size() && is_digit(text[at])) ++at;
    if (at == first) return std::nullopt;
  }
  const auto offset = parse_offset(text.substr(at));
  if (!offset) return std::nullopt;
  return Time(sys_days(date)) + hours(h) + minutes(mi) + seconds(s) + Duration(ms) - *offset;
}

std::optional<Duration> parse_duration(std::string_view text) {
  struct Unit {
    std::string_view name;
    double ms;
  };
  static constexpr std::array<Unit, 14> units{{{"", 1e3},
                                               {"ms", 1},
                                               {"s", 1e3},
                                               {"sec", 1e3},
                                               {"second", 1e3},
                                               {"seconds", 1e3},
                                               {"m", 6e4},
                                               {"min", 6e4},
                                               {"minute", 6e4},
                                               {"minutes", 6e4},
                                               {"h", 36e5},
                                               {"hours", 36e5},
                                               {"d", 864e5},
                                               {"days", 864e5}}};
  text = trim(text);
  const std::size_t split = std::min(text.find_first_not_of("0123456789."), text.size());
  const auto amount = parse_number(text.substr(0, split));
  if (!amount) return std::nullopt;
  for (const Unit& unit : units) {
    if (equal_ignoring_case(trim(text.substr(split)), unit.name) && *amount * unit.ms < 1e14) {
      return Duration(std::llround(*amount * unit.ms));
    }
  }
  return std::nullopt;
}

}  // namespace waybill
