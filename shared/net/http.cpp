#include "shared/net/http.hpp"

#include <curl/curl.h>

#include <memory>
#include <new>

#include "shared/model/json_writer.hpp"
#include "shared/model/text.hpp"

namespace waybill::net {
namespace {

using CurlText = std::unique_ptr<char, decltype(&curl_free)>;

}  // namespace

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
  if (text.empty()) return {};  // To curl, a length of zero means "up to the NUL".
  const CurlText encoded(curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())),
                         curl_free);
  if (!encoded) throw std::bad_alloc();
  return encoded.get();
}

std::string url_decode(std::string_view text) {
  if (text.empty()) return {};
  int size = 0;
  const CurlText decoded(
      curl_easy_unescape(nullptr, text.data(), static_cast<int>(text.size()), &size), curl_free);
  if (!decoded) throw std::bad_alloc();
  return {decoded.get(), static_cast<std::size_t>(size)};
}

}  // namespace waybill::net
