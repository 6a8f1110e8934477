#include "shared/formats/mapping/time_rule.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "shared/model/text.hpp"

namespace waybill::formats {
namespace {

constexpr std::size_t max_time_bytes = 100;

constexpr std::array<std::string_view, 4> epoch_formats{"unix_s", "unix_ms", "unix_us", "unix_ns"};
constexpr std::array<double, 4> epoch_microseconds{1e6, 1e3, 1, 1e-3};

/// A count since 1970 falls within these years, 2000 to 2099, in at most one unit.
constexpr double first_microsecond = 946'684'800e6;
constexpr double last_microsecond = 4'102'444'800e6;

/// A date in which the day cannot be taken for the month, and how to tell it by its start.
struct DateSpelling {
  bool year_first;
  char first_mark;  ///< After the first number. A letter stands for any name.
  std::string_view pattern;
};
constexpr DateSpelling date_spellings[] = {
    {true, '-', "%Y-%m-%d "},  {true, '-', "%Y-%m-%dT"},   {true, '/', "%Y/%m/%d "},
    {true, '.', "%Y.%m.%d "},  {false, '.', "%d.%m.%Y "},  {false, ' ', "%d %b %Y "},
    {false, '-', "%d-%b-%Y "}, {false, 'a', "%b %d, %Y "}, {false, 'a', "%a, %d %b %Y "}};

constexpr const char* clocks_of_24[] = {"%H:%M:%S", "%H:%M", "%H:%M:%S %z", "%H:%M %z"};
constexpr const char* clocks_of_12[] = {"%I:%M:%S %p", "%I:%M %p"};

std::optional<WrittenTime> read_unambiguous(std::string text) {
  if (const auto as_utc = parse_time(text + 'Z')) {
    return WrittenTime{LocalTime(as_utc->time_since_epoch()), false};
  }
  if (text.ends_with("UTC") || text.ends_with("GMT")) text.replace(text.size() - 3, 3, "Z");
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  if (digits == 8)
    return read_written_time(text.size() == 15 ? "%Y%m%dT%H%M%S" : "%Y%m%dT%H%M%S%z", text);

  // The library takes long to refuse a pattern, so only those that could fit are tried.
  if (text.find(':') == text.npos) return std::nullopt;
  const auto clocks = lower_letter(trim(text).back()) == 'm'
                          ? std::span<const char* const>(clocks_of_12)
                          : clocks_of_24;
  for (const auto& [year_first, first_mark, date] : date_spellings) {
    if (year_first != (digits == 4) || first_mark != (digits == 0 ? 'a' : text[digits])) continue;
    for (const char* clock : clocks) {
      if (auto written = read_written_time(std::string(date) + clock, text)) return written;
    }
  }
  return std::nullopt;
}

bool has_any(std::string_view pattern, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](auto part) { return pattern.find(part) != pattern.npos; });
}

}  // namespace

std::optional<Error> TimeRule::set_format(std::string_view name) {
  format_ = name;
  pattern_.clear();
  microseconds_per_unit_ = 0;
  if (equal_ignoring_case(name, "rfc3339") || equal_ignoring_case(name, "iso8601")) return {};
  for (std::size_t i = 0; i < epoch_formats.size(); ++i) {
    if (!equal_ignoring_case(name, epoch_formats[i])) continue;
    microseconds_per_unit_ = epoch_microseconds[i];
    return {};
  }
  if (name.find('%') == name.npos) {
    return Error{
        fmt::format("unknown time format {}{}: use rfc3339, unix_s, unix_ms, unix_us, "
                    "unix_ns or a pattern such as \"%d/%m/%Y %H:%M:%S\"",
                    quoted(name), did_you_mean(name, epoch_formats))};
  }
  const bool has_date = has_any(name, {"%F", "%D"}) ||
                        (has_any(name, {"%Y", "%y"}) && has_any(name, {"%m", "%b", "%B"}) &&
                         has_any(name, {"%d", "%e"}));
  const bool has_clock =
      has_any(name, {"%T", "%R"}) ||
      (has_any(name, {"%M"}) &&
       (has_any(name, {"%H"}) || (has_any(name, {"%I"}) && has_any(name, {"%p"}))));
  if (!has_date || !has_clock) {
    return Error{
        "a time pattern needs a year, month, day, hour and minute, as in "
        "\"%d/%m/%Y %H:%M:%S\" or \"%m/%d/%Y %I:%M %p\""};
  }
  if (has_any(name, {"%s"})) return Error{"for seconds since 1970, use the format unix_s"};
  if (has_any(name, {"%Z"})) return Error{"%Z is ambiguous: use %z for an offset, or set zone"};
  pattern_ = name;
  return {};
}

Result<Time> TimeRule::read(std::span<const Value> values, DecimalMark decimal) const {
  const Value& value = from.in(values);
  if (!value.known()) return Error{fmt::format("no time: {} is missing or empty", from.name)};
  std::string joined;
  const auto read_value = [&]() -> Result<Time> {
    if (is_among(value, missing)) return Error{"stands for no time"};
    if (!date.empty()) {
      joined = spelling(date.in(values)) + ' ' + spelling(value);
      return from_text(joined);
    }
    if (value.kind == Value::Kind::text) {
      if (const auto time = parse_time(value.text)) return *time;
    }
    if (!pattern_.empty()) return from_text(spelling(value));
    if (value.numeric()) return from_number(value.number);
    const auto count = read_numeral(value.text, decimal);
    if (!count || !*count) return from_text(value.text);
    // A spreadsheet shows 1627305219 as 1.63E+09, and saves what it shows.
    if (value.text.find_first_of("eE") < 11) {
      return Error{"has been rounded, as by a spreadsheet: save it with all its digits"};
    }
    return from_number(**count);
  };
  Result<Time> time = read_value();
  if (time && is_printable(*time)) return time;
  return Error{fmt::format("the time {} in {} {}", joined.empty() ? shown(value) : quoted(joined),
                           from.name, time ? "is out of range" : time.error().message)};
}

Result<Time> TimeRule::from_number(double count) const {
  double microseconds = count * microseconds_per_unit_;
  if (microseconds_per_unit_ == 0) {
    const auto* unit = std::ranges::find_if(epoch_microseconds, [&](double one) {
      return count * one >= first_microsecond && count * one < last_microsecond;
    });
    if (unit == epoch_microseconds.end()) {
      return Error{"is no count of seconds or milliseconds from 1970 to this century"};
    }
    microseconds = count * *unit;
  }
  if (!(std::abs(microseconds) < 1e18)) return Error{"is out of range for " + format_};
  // Rounding first keeps 0.012 s, which a double holds as 0.01199..., from being cut to 11 ms.
  return Time(std::chrono::floor<Duration>(std::chrono::microseconds(std::llround(microseconds))));
}

Result<Time> TimeRule::from_text(std::string_view text) const {
  if (text.size() > max_time_bytes) return Error{"is too long to be a time"};
  if (!pattern_.empty()) {
    if (const auto written = read_written_time(pattern_, text)) return place(*written);
    return Error{"is not a real time in the format " + quoted(format_)};
  }
  if (const auto written = read_unambiguous(std::string(text))) return place(*written);
  return Error{
      "is not a date and time with only one meaning: give the time a format, such as "
      "\"%d/%m/%Y %H:%M:%S\" or \"%m/%d/%Y %H:%M:%S\""};
}

Result<Time> TimeRule::place(const WrittenTime& written) const {
  if (written.is_utc) return Time(written.clock.time_since_epoch());
  if (!zone)
    return Error{R"(has no offset: give the time a zone, such as "UTC" or "Europe/Paris")"};
  const auto [kind, time] = zone->to_utc(written.clock);
  if (kind == TimeZone::Instant::Kind::skipped)
    return Error{"was skipped as the clocks went forward"};
  if (kind == TimeZone::Instant::Kind::repeated) return Error{"came twice as the clocks went back"};
  return time;
}

}  // namespace waybill::formats
