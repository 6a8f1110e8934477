#include "shared/formats/can/candump.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "shared/model/text.hpp"

namespace waybill::formats::can {
namespace {

constexpr std::uint32_t error_frame_flag = 0x2000'0000;
constexpr std::uint8_t not_hex = 0xFF;

constexpr auto hex_values = [] {
  std::array<std::uint8_t, 256> values{};
  values.fill(not_hex);
  for (std::uint8_t i = 0; i < 16; ++i) {
    values[static_cast<unsigned char>("0123456789abcdef"[i])] = i;
    values[static_cast<unsigned char>("0123456789ABCDEF"[i])] = i;
  }
  return values;
}();

unsigned hex_value(char digit) {
  return hex_values[static_cast<unsigned char>(digit)];
}

bool is_space(char letter) {
  return letter == ' ' || letter == '\t';
}

void skip_spaces(std::string_view& rest) {
  while (!rest.empty() && is_space(rest.front())) rest.remove_prefix(1);
}

bool take(std::string_view& rest, char mark) {
  if (!rest.starts_with(mark)) return false;
  rest.remove_prefix(1);
  return true;
}

inline std::string_view take_word(std::string_view& rest) {
  std::size_t size = 0;
  while (size < rest.size() && !is_space(rest[size])) ++size;
  const std::string_view word = rest.substr(0, size);
  rest.remove_prefix(size);
  skip_spaces(rest);
  return word;
}

/// Returns how many digits it took.
template <unsigned Base>
inline std::size_t take_digits(std::string_view& rest, std::size_t most, std::uint64_t& number) {
  const std::string_view text = rest.substr(0, most);
  std::uint64_t value = number;
  std::size_t count = 0;
  for (; count < text.size(); ++count) {
    const unsigned digit =
        Base == 10 ? static_cast<unsigned>(text[count] - '0') : hex_value(text[count]);
    if (digit >= Base) break;
    value = value * Base + digit;
  }
  number = value;
  rest.remove_prefix(count);
  return count;
}

/// Takes bytes in hexadecimal, each perhaps followed by `separator`, up to `most` of them.
inline void take_bytes(std::string_view& rest, char separator, std::size_t most, Frame& frame) {
  const char* at = rest.data();
  const char* const end = at + rest.size();
  std::size_t size = 0;
  while (size < most && end - at >= 2) {
    const unsigned high = hex_value(at[0]);
    const unsigned low = hex_value(at[1]);
    if ((high | low) == not_hex) {
      if (at[0] != separator) break;
      ++at;
      continue;
    }
    frame.data[size++] = static_cast<std::uint8_t>(high << 4 | low);
    at += 2;
  }
  frame.size = static_cast<std::uint8_t>(size);
  rest = {at, end};
}

/// Takes `seconds.fraction)`.
std::optional<Time> take_time(std::string_view& rest) {
  std::uint64_t ms = 0;
  if (take_digits<10>(rest, 11, ms) == 0) return std::nullopt;
  const bool has_fraction = take(rest, '.');
  for (auto digits = has_fraction ? take_digits<10>(rest, 3, ms) : 0; digits < 3; ++digits)
    ms *= 10;
  std::uint64_t finer = 0;
  if (has_fraction) take_digits<10>(rest, 9, finer);
  if (!take(rest, ')')) return std::nullopt;
  return from_unix_ms(static_cast<std::int64_t>(ms));
}

/// What follows `id#`: `R`, bytes, or `#`, a digit of flags and the bytes of an FD frame.
bool read_logged_data(std::string_view rest, CandumpLine& out) {
  if (rest.starts_with('R') || rest.starts_with('r')) {
    out.has_data = false;
    return true;
  }
  const bool fd = take(rest, '#');
  std::uint64_t flags = 0;
  if (fd && take_digits<16>(rest, 1, flags) == 0) return false;
  take_bytes(rest, '.', fd ? max_frame_bytes : 8, out.frame);
  // A `_` brings the length code, and a space the direction.
  return rest.empty() || rest[0] == '_' || is_space(rest[0]);
}

/// What follows the id on screen: `[size]` and bytes.
bool read_shown_data(std::string_view rest, CandumpLine& out) {
  std::uint64_t size = 0;
  skip_spaces(rest);
  if (!take(rest, '[') || take_digits<10>(rest, 2, size) == 0 || !take(rest, ']')) return false;
  skip_spaces(rest);
  if (rest.starts_with("remote")) out.has_data = false;
  take_bytes(rest, ' ', std::min<std::size_t>(size, max_frame_bytes), out.frame);
  return out.frame.size == size || !out.has_data;
}

}  // namespace

std::optional<Error> read_candump_line(std::string_view line, CandumpLine& out) {
  std::string_view rest = line;
  const bool has_time = take(rest, '(');
  out.time = has_time ? take_time(rest) : std::nullopt;
  if (has_time && !out.time) {
    return Error{"the time is not in seconds since 1970, as `candump -l` writes it: " +
                 quoted(line)};
  }
  skip_spaces(rest);
  out.frame.interface = take_word(rest);
  if (rest.starts_with("RX ") || rest.starts_with("TX ")) {  // `candump -x` adds three columns.
    for (int column = 0; column < 3; ++column) take_word(rest);
  }
  std::uint64_t id = 0;
  const std::size_t digits = take_digits<16>(rest, 8, id);
  const bool logged = take(rest, '#');
  if (digits == 0 || id >= 2 * error_frame_flag ||
      (!logged && rest.find('[') == std::string_view::npos)) {
    return Error{"not a candump line, such as (1700000000.000000) can0 123#0A1B: " + quoted(line)};
  }
  out.frame.id = static_cast<std::uint32_t>(id & max_extended_id);
  out.frame.extended = digits > 4 || id > max_standard_id;
  out.frame.size = 0;
  out.has_data = (id & error_frame_flag) == 0;
  if (logged ? read_logged_data(rest, out) : read_shown_data(rest, out)) return std::nullopt;
  return Error{"the data is not whole bytes in hexadecimal, up to 8 or for FD 64: " + quoted(line)};
}

void append_candump_line(std::string& out, Time time, const Frame& frame) {
  fmt::format_to(std::back_inserter(out), "({}.{:03}000) {} {:0{}X}{}", unix_ms(time) / 1000,
                 unix_ms(time) % 1000, frame.interface, frame.id, frame.extended ? 8 : 3,
                 frame.size > 8 ? "##0" : "#");
  for (std::size_t i = 0; i < frame.size; ++i) {
    out += "0123456789ABCDEF"[frame.data[i] >> 4];
    out += "0123456789ABCDEF"[frame.data[i] & 15];
  }
  out += '\n';
}

}  // namespace waybill::formats::can
