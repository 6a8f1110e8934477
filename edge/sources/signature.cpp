#include "edge/sources/signature.hpp"

#include <simdjson.h>

#include <algorithm>

#include "shared/model/json_writer.hpp"
#include "shared/model/text.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::edge {
namespace {

constexpr std::size_t max_handshake_bytes = 8'192;
constexpr std::size_t max_challenge_bytes = 256;

/// The challenge of Smartcar's VERIFY event, in its payload version 4 or 2.
std::optional<std::string> find_challenge(const std::string& body) {
  if (body.size() > max_handshake_bytes) return std::nullopt;
  simdjson::dom::parser json;
  const auto event = json.parse(body);
  for (const auto& [kind, content] : {std::pair{"eventType", "data"}, {"eventName", "payload"}}) {
    std::string_view name;
    std::string_view challenge;
    if (event[kind].get(name) == simdjson::SUCCESS && equal_ignoring_case(name, "verify") &&
        event[content]["challenge"].get(challenge) == simdjson::SUCCESS) {
      return std::string(challenge);
    }
  }
  return std::nullopt;
}

/// The handshake is unsigned, and its answer is the challenge's signature. So that it cannot be
/// used to get a record signed, a challenge may hold nothing that JSON needs.
net::HttpResponse answer_challenge(std::string_view secret, std::string_view challenge) {
  const bool plain = std::ranges::all_of(challenge, [](char c) { return c > ' ' && c < '\x7F'; }) &&
                     challenge.find_first_of("{[\"") == std::string_view::npos;
  if (!plain || challenge.empty() || challenge.size() > max_challenge_bytes) {
    return net::error_response(400, "the challenge is not a plain token");
  }
  std::string body;
  JsonWriter(body)
      .begin_object()
      .field("challenge", hmac_sha256_hex(secret, challenge))
      .end_object();
  return net::json_response(200, std::move(body));
}

}  // namespace

SignatureCheck configure_signature(const Config& table, const SourceSettings& source) {
  const std::optional<std::string> secret = table.secret("signature");
  if (!secret) return {};

  const bool smartcar = equal_ignoring_case(source.format.format, "smartcar");
  const Config named_header = table["signature_header"];
  const std::string header = smartcar ? named_header.text_or("SC-Signature") : named_header.text();

  return [secret = *secret, header,
          smartcar](const net::HttpRequest& request) -> std::optional<net::HttpResponse> {
    if (const auto challenge = smartcar ? find_challenge(request.body) : std::nullopt) {
      return answer_challenge(secret, *challenge);
    }
    std::string given = lower_case(trim(net::find_field(request.headers, header).value_or("")));
    if (given.starts_with("sha256=")) given.erase(0, given.find('=') + 1);
    // A body that could have been a challenge may have been signed by our own answer.
    const bool forgeable = smartcar && request.body.find('{') == std::string::npos;
    if (!forgeable && same_secret(given, hmac_sha256_hex(secret, request.body)))
      return std::nullopt;
    return net::error_response(401, header + " is not the body's HMAC-SHA256");
  };
}

}  // namespace waybill::edge
