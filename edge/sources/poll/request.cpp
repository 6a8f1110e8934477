#include "edge/sources/poll/request.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "shared/model/text.hpp"
#include "shared/net/address.hpp"

namespace waybill::edge {
namespace {

constexpr auto npos = std::string_view::npos;
/// Anything shorter would be found by chance in good data, and is no secret.
constexpr std::size_t min_secret_bytes = 6;

/// Replaces each `{name}` with `value_of(name)`. Other braces, as of JSON in a header, stay.
template <class ValueOf>
std::string fill(std::string_view text, ValueOf value_of) {
  std::string filled;
  for (std::size_t open = text.find('{'); open != npos; open = text.find('{')) {
    const std::size_t close = text.find('}', open);
    const std::string_view name = text.substr(open + 1, close - open - 1);
    const bool is_placeholder = close != npos && is_plain_name(name);
    filled += text.substr(0, is_placeholder ? open : open + 1);
    if (is_placeholder) filled += value_of(lower_case(name));
    text.remove_prefix((is_placeholder ? close : open) + 1);
  }
  return filled += text;
}

/// It errs towards no, as overwriting the likes of `sort_key=timestamp` would spoil good data.
bool is_credential(std::string_view name, std::string_view value) {
  std::string plain = lower_case(name);
  std::erase_if(plain, [](char c) { return c == '_' || c == '-' || c == '?'; });
  constexpr std::string_view endings[] = {"apikey",          "appkey",        "accesskey",
                                          "subscriptionkey", "token",         "secret",
                                          "password",        "authorization", "cookie"};
  return std::ranges::any_of(endings, [&](auto ending) { return plain.ends_with(ending); }) ||
         (plain == "key" && value.find_first_of("0123456789") != npos);
}

/// `user:password@host:port`
std::string_view authority_of(std::string_view url) {
  url.remove_prefix(url.find("://") + 3);
  return url.substr(0, url.find_first_of("/?#"));
}

/// Credentials that were written into the configuration itself, as far as names give them away.
std::vector<std::string> literal_credentials(std::string_view url, const net::Fields& headers) {
  std::vector<std::string> found;
  const std::string_view authority = authority_of(url);
  if (const std::size_t at = authority.rfind('@'); at != npos) {
    const std::string_view user = authority.substr(0, at);
    found.push_back(net::url_decode(user.substr(user.find(':') + 1)));
  }
  for (const auto part : std::views::split(url.substr(std::min(url.find('?'), url.size())), '&')) {
    const std::string_view parameter(part.begin(), part.end());
    const std::size_t equals = parameter.find('=');
    if (equals != npos &&
        is_credential(parameter.substr(0, equals), parameter.substr(equals + 1))) {
      found.push_back(net::url_decode(parameter.substr(equals + 1)));
    }
  }
  for (const auto& [name, value] : headers) {
    if (is_credential(name, value)) found.push_back(value.substr(value.rfind(' ') + 1));
  }
  return found;
}

/// A secret as it is, as a URL holds it, and as JSON may escape it.
std::set<std::string> spellings_of(const std::string& secret) {
  const std::string encoded = net::url_encode(secret);
  std::string lower_encoded = encoded;
  for (std::size_t at = encoded.find('%'); at != npos; at = encoded.find('%', at + 1)) {
    lower_encoded.replace(at, 3, lower_case(encoded.substr(at, 3)));
  }
  std::string escaped;
  for (const char c : secret) escaped += c == '/' ? std::string("\\/") : std::string(1, c);
  return {secret, encoded, lower_encoded, escaped};
}

/// Keeps the length, so that a protocol buffer stays valid.
void overwrite(std::string& body, const std::string& secret) {
  if (secret.size() < min_secret_bytes) return;
  for (std::size_t at = body.find(secret); at != npos; at = body.find(secret, at + secret.size())) {
    body.replace(at, secret.size(), secret.size(), '*');
  }
}

bool is_on_this_machine(std::string_view url) {
  const std::string host(host_and_port_of(url));
  const bool has_port = host.find(':', host.rfind(']') + 1) != npos;
  const Result<net::Address> address = net::parse_address(has_port ? host : host + ":80");
  return address && address->is_loopback();
}

std::vector<std::string> read_vehicles(const Config& list) {
  std::set<std::string> seen;
  for (const Config& item : list.items()) {
    if (!is_name(item.text()))
      item.fail("a vehicle's id has 1 to 200 bytes and no control character");
    if (!seen.insert(item.text()).second) item.fail(quoted(item.text()) + " is listed twice");
  }
  return list.texts();
}

}  // namespace

std::string_view host_and_port_of(std::string_view url) {
  const std::string_view authority = authority_of(url);
  return authority.substr(authority.rfind('@') + 1);
}

net::Fields conditions_from(const net::Fields& headers) {
  if (const auto tag = net::find_field(headers, "ETag"))
    return {{"If-None-Match", std::string(*tag)}};
  const auto date = net::find_field(headers, "Last-Modified");
  return date ? net::Fields{{"If-Modified-Since", std::string(*date)}} : net::Fields();
}

PollRequests::PollRequests(const Config& table, const SourceSettings& source)
    : timeout_(table["timeout"].duration_or(std::chrono::seconds(30))),
      ca_(table["ca"].path_or({})) {
  if (timeout_ <= Duration::zero()) table["timeout"].fail("must be more than zero");
  bool vehicle_in_headers = false;
  for (const Config& header : table["headers"].members()) {
    if (!is_plain_name(header.key()) || header.text().find_first_of("\r\n") != npos) {
      header.fail("is not a header's name with one line of text");
    }
    vehicle_in_headers |= read_placeholders(table, header);
    headers_.emplace_back(header.key(), header.text());
  }
  read_endpoints(table, source, vehicle_in_headers);
}

/// Sets up the secrets that the text names. Returns whether it names the vehicle.
bool PollRequests::read_placeholders(const Config& table, const Config& text) {
  bool names_vehicle = false;
  fill(text.text(), [&](const std::string& name) {
    if (name == "vehicle") {
      names_vehicle = true;
    } else if (!secrets_.contains(name)) {
      secrets_.emplace(name, std::make_unique<Secret>(table, name, text));
    }
    return "";
  });
  return names_vehicle;
}

void PollRequests::read_endpoints(const Config& table, const SourceSettings& source,
                                  bool vehicle_in_headers) {
  const std::vector<Config> urls = table["poll"].items();
  if (urls.empty()) table["poll"].fail("names no URL");
  const bool allow_plain_http = table["allow_plain_http"].flag_or(false);
  const Config list = table["vehicles"];
  const std::vector<std::string> vehicles =
      list ? read_vehicles(list) : std::vector{source.vehicle};
  if (vehicles.empty()) list.fail("is empty");

  for (const Config& item : urls) {
    const std::string url(trim(item.text()));
    const bool plain_http = equal_ignoring_case(url.substr(0, 7), "http://");
    if (!plain_http && !equal_ignoring_case(url.substr(0, 8), "https://")) {
      item.fail("must be a URL that starts with https:// or http://");
    }
    const bool per_vehicle = read_placeholders(table, item) || vehicle_in_headers;
    if (list && !per_vehicle)
      item.fail("with a list of vehicles, the URL or a header needs {vehicle}");
    if (per_vehicle && vehicles.front().empty())
      item.fail(R"({vehicle} needs vehicles = ["VIN1", "VIN2"])");
    const bool has_secret = !secrets_.empty() || !literal_credentials(url, headers_).empty();
    if (plain_http && has_secret && !allow_plain_http && !is_on_this_machine(url)) {
      item.fail("would send a secret in the clear: use https, or set allow_plain_http = true");
    }

    std::string label(host_and_port_of(url));
    if (urls.size() > 1) label += fmt::format(" (URL {})", &item - urls.data() + 1);
    for (const std::string& vehicle : vehicles) {
      endpoints_.push_back({url, vehicle, per_vehicle ? label + " for " + quoted(vehicle) : label});
    }
  }
}

Result<net::HttpResponse> PollRequests::fetch(net::HttpClient& client, const Endpoint& endpoint,
                                              const net::Fields& more_headers,
                                              const std::stop_token& stop) const {
  std::map<std::string, std::string> values{{"vehicle", endpoint.vehicle}};
  std::vector<std::string> sent = literal_credentials(endpoint.url, headers_);
  for (const auto& [name, secret] : secrets_) {
    const Result<std::string> value = secret->get(stop);
    if (!value) return value.error();
    sent.push_back(values[name] = *value);
  }

  net::HttpCall call{.headers = more_headers,
                     .timeout = timeout_,
                     .max_response_bytes = formats::max_payload_bytes,
                     .ca = ca_,
                     .follow_redirects = headers_.empty(),
                     .stop = stop};
  call.url =
      fill(endpoint.url, [&](const std::string& name) { return net::url_encode(values[name]); });
  for (const auto& [header, text] : headers_) {
    call.headers.emplace_back(header,
                              fill(text, [&](const std::string& name) { return values[name]; }));
  }

  Result<net::HttpResponse> response = client.send(call);
  if (!response) return response;
  for (const std::string& secret : sent) {
    for (const std::string& spelling : spellings_of(secret)) overwrite(response->body, spelling);
  }
  if (response->status == 401 || response->status == 403) {
    for (const auto& [name, secret] : secrets_) secret->refused(values[name]);
  }
  return response;
}

}  // namespace waybill::edge
