#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace waybill::net {

/// Headers or query parameters, in order.
using Fields = std::vector<std::pair<std::string, std::string>>;

/// The first field of that name, in any letter case.
std::optional<std::string_view> find_field(const Fields& fields, std::string_view name);

struct HttpResponse {
  int status = 200;
  Fields headers;
  std::string body;
};

HttpResponse json_response(int status, std::string json);
/// `{"error": message}`
HttpResponse error_response(int status, std::string_view message);

/// Escapes all but letters, digits and `-._~`, so that text stays one segment or parameter.
std::string url_encode(std::string_view text);
std::string url_decode(std::string_view text);

}  // namespace waybill::net
