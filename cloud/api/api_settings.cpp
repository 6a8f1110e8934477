#include "cloud/api/api_settings.hpp"

#include <algorithm>

#include "shared/runtime/system.hpp"

namespace waybill::cloud::api {
namespace {

constexpr std::size_t shortest_token = 16;

bool is_one_ascii_word(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; });
}

std::string read_token(const Config& table, const std::string& key) {
  const auto token = table.secret(key);
  if (token && (token->size() < shortest_token || !is_one_ascii_word(*token))) {
    table.fail(key + " must be 16 or more ASCII characters without spaces; " +
               "`openssl rand -hex 32` makes one");
  }
  return token.value_or("");
}

}  // namespace

Role Tokens::role_of(std::string_view presented) const {
  if (presented.empty()) return Role::nobody;
  if (same_secret(presented, admin)) return Role::admin;
  return same_secret(presented, reader) ? Role::reader : Role::nobody;
}

ApiSettings read_api_settings(const Config& file) {
  const Config table = file["api"];
  ApiSettings settings;
  if (const Config listen = table["listen"]) {
    const auto address = net::parse_address(listen.text());
    if (!address) listen.fail(address.error().message);
    settings.listen = *address;
  }
  settings.certificate = table["certificate"].path_or({});
  settings.key = table["key"].path_or({});
  if (settings.certificate.empty() != settings.key.empty()) {
    table.fail("certificate and key go together");
  }
  const std::string& style = settings.map_style = table["map_style"].text_or("");
  const bool is_url = style.starts_with("https://") || style.starts_with("http://");
  if (!style.empty() && !(is_url && is_one_ascii_word(style))) {
    table["map_style"].fail("must be the http or https URL of a MapLibre style");
  }
  settings.tokens = {read_token(table, "admin_token"), read_token(table, "read_token")};
  if (!settings.tokens.admin.empty() && settings.tokens.admin == settings.tokens.reader) {
    table.fail("the read-only token is the same as the admin token, so it could change things");
  }
  return settings;
}

}  // namespace waybill::cloud::api
