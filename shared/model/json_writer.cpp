#include "shared/model/json_writer.hpp"

#include <fmt/compile.h>

#include <array>
#include <cmath>

namespace waybill {

JsonWriter& JsonWriter::key(std::string_view name) {
  value(name);
  out_ += ':';
  after_value_ = false;
  return *this;
}

JsonWriter& JsonWriter::value(std::string_view text) {
  raw("\"");
  std::size_t copied = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto byte = static_cast<unsigned char>(text[at]);
    if (byte >= 0x20 && byte != '"' && byte != '\\') continue;
    out_ += text.substr(copied, at - copied);
    copied = at + 1;
    if (byte < 0x20) {
      out_ += fmt::format("\\u{:04x}", byte);
    } else {
      out_ += {'\\', text[at]};
    }
  }
  out_ += text.substr(copied);
  out_ += '"';
  return *this;
}

JsonWriter& JsonWriter::value(double number) {
  if (!std::isfinite(number)) return raw("null");
  std::array<char, 32> text;
  return raw({text.data(), fmt::format_to(text.data(), FMT_COMPILE("{}"), number)});
}

JsonWriter& JsonWriter::raw(std::string_view json) {
  if (after_value_) out_ += ',';
  out_ += json;
  after_value_ = true;
  return *this;
}

JsonWriter& JsonWriter::open(char bracket) {
  raw({&bracket, 1});
  after_value_ = false;
  return *this;
}

JsonWriter& JsonWriter::close(char bracket) {
  out_ += bracket;
  after_value_ = true;
  return *this;
}

}  // namespace waybill
