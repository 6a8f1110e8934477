#include "shared/wire/extra_column.hpp"

#include <array>
#include <bit>
#include <cmath>

#include "shared/model/text.hpp"

namespace waybill::wire {
namespace {

/// A tag below 10 sets the number of decimals, and the number follows.
constexpr std::array<double, 10> powers{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9};
enum Tag : std::uint64_t { binary_number = powers.size(), off, on, new_text, same_text };

bool is_tag(std::uint64_t word) {
  return (word & 1) != 0;
}

/// The digits of `number` if that many decimals hold it exactly.
std::optional<std::int64_t> digits_of(double number, std::uint64_t decimals) {
  const double scaled = number * powers[decimals];
  if (!(std::abs(scaled) < 1e15)) return std::nullopt;
  const auto digits = static_cast<std::int64_t>(scaled + (scaled < 0 ? -0.5 : 0.5));
  if (static_cast<double>(digits) / powers[decimals] != number) return std::nullopt;
  return digits;
}

}  // namespace

void ExtraWriter::put(const ExtraValue& value) {
  if (const auto* number = std::get_if<double>(&value)) {
    put_number(*number);
  } else if (const auto* flag = std::get_if<bool>(&value)) {
    put_tag(*flag ? on : off);
  } else if (std::get<std::string>(value) == last_text_) {
    put_tag(same_text);
  } else {
    last_text_ = std::get<std::string>(value);
    put_tag(new_text);
    out_.put_text(last_text_);
  }
}

void ExtraWriter::put_number(double number) {
  // Keeping to the last number of decimals keeps the changes small.
  for (std::uint64_t attempt = 0; attempt < powers.size(); ++attempt) {
    const std::uint64_t decimals = (last_decimals_ + attempt) % powers.size();
    if (const auto digits = digits_of(number, decimals)) {
      if (decimals != last_decimals_) put_tag(decimals);
      out_.put_unsigned(zigzag(*digits - last_digits_) << 1);
      last_digits_ = *digits;
      last_decimals_ = decimals;
      return;
    }
  }
  put_tag(binary_number);
  out_.put_unsigned(std::bit_cast<std::uint64_t>(number));
}

std::optional<ExtraValue> ExtraReader::get() {
  auto value = get_unchecked();
  if (in_.failed()) value.reset();
  return value;
}

std::optional<ExtraValue> ExtraReader::get_unchecked() {
  std::uint64_t word = in_.get_unsigned();
  const std::uint64_t tag = word >> 1;
  if (is_tag(word) && tag < powers.size()) {
    decimals_ = tag;
    word = in_.get_unsigned();
  }
  if (!is_tag(word)) {
    last_digits_ += static_cast<std::uint64_t>(unzigzag(word >> 1));
    return static_cast<double>(static_cast<std::int64_t>(last_digits_)) / powers[decimals_];
  }
  if (tag == binary_number) {
    const auto number = std::bit_cast<double>(in_.get_unsigned());
    if (std::isfinite(number)) return number;
  }
  if (tag == off || tag == on) return tag == on;
  if (tag == new_text) {
    last_text_ = in_.get_text();
    if (last_text_.size() > max_extra_text_bytes || !is_text(last_text_)) return std::nullopt;
  }
  if (tag == new_text || tag == same_text) return std::string(last_text_);
  return std::nullopt;
}

}  // namespace waybill::wire
