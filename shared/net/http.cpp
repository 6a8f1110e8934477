#include "shared/net/http.hpp"

#include <fmt/core.h>

#include <cctype>
#include <charconv>

#include "shared/model/json_writer.hpp"
#include "shared/model/text.hpp"

namespace waybill::net {

std::optional<std::string_view> find_field(const Fields& fields, std::string_view name) {
  for (const auto& [key, value] : fields) {
    if (equal_ignoring_case(key, name)) return value;
  }
  return std::nullopt;
}

HttpResponse json_response(int status, std::string json) {
  return {status, {{"Content-Type", "application/json"}}, std::move(json)};
}

HttpResponse error_response(int status, std::string_view message) {
  std::string body;
  JsonWriter json(body);
  json.begin_object();
  json.field("error", is_text(message) ? std::string(message) : quoted(message, message.size()));
  json.end_object();
  return json_response(status, body + "\n");
}

std::string url_encode(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if ((byte < 128 && std::isalnum(byte) != 0) || c == '-' || c == '.' || c == '_' || c == '~') {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", byte);
    }
  }
  return encoded;
}

std::string url_decode(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    unsigned char byte = 0;
    const char* digits = text.data() + 1;
    const bool is_escape = text.front() == '%' && text.size() >= 3 &&
                           std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    decoded += is_escape ? static_cast<char>(byte) : text.front();
    text.remove_prefix(is_escape ? 3 : 1);
  }
  return decoded;
}

}  // namespace waybill::net
