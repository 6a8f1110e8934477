#include <catch2/catch.hpp>

#include "cloud/api/api_settings.hpp"
#include "cloud/api/cells.hpp"
#include "cloud/api/live_log.hpp"
#include "cloud/api/selection.hpp"

namespace waybill::cloud::api {
namespace {

using namespace std::chrono_literals;

std::string csv_cell(Kind kind, std::string_view text) {
  std::string out;
  append_csv(out, kind, {text.data(), text.size()});
  return out;
}

TEST_CASE("a formula is exported as text, and a negative number as a number", "[api]") {
  for (const std::string formula : {"=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", "  =1"}) {
    CHECK(csv_cell(Kind::text, formula) == "\"'" + formula + "\"");
  }
  CHECK(csv_cell(Kind::text, "a;=1,\"b\"") == R"("a;=1,""b""")");
  CHECK(csv_cell(Kind::number, "-1.5") == "-1.5");
  CHECK(csv_cell(Kind::number, "-Infinity").empty());
  CHECK(csv_cell(Kind::time, "2027-01-01 10:00:00.5+00") == "2027-01-01T10:00:00.500Z");
}

TEST_CASE("a time may be a date, an age, or have an offset that lost its plus", "[api]") {
  const Time midnight = *parse_time("2027-01-01T00:00:00Z");
  CHECK(*parse_moment("2027-01-01", {}) == midnight);
  CHECK(*parse_moment("2027-01-01T01:00:00 01:00", {}) == midnight);
  CHECK(*parse_moment("-15m", midnight + 15min) == midnight);
  for (const char* bad : {"", "-", "2027-01-01T00:00:00", "0000-01-01", "-9999999d"}) {
    CHECK_FALSE(parse_moment(bad, midnight));
  }
}

TEST_CASE("a cursor carries any key, and suits only a resource with as many parts", "[api]") {
  const std::vector<std::string> key{"", "a.b,'é"};
  const net::Fields query{{"cursor", encode_cursor(key)}};
  const View stops{find_resource("stops"), {}};
  const View vehicles{find_resource("vehicles"), {}};
  CHECK(parse_selection(stops, query, {})->after == key);
  CHECK_FALSE(parse_selection(vehicles, query, {}));
}

TEST_CASE("a token that is not set lets nobody in", "[api]") {
  const Tokens tokens{.admin = "", .reader = "0123456789abcdef"};
  CHECK(tokens.role_of("") == Role::nobody);
  CHECK(tokens.role_of("0123456789abcde") == Role::nobody);
  CHECK(tokens.role_of("0123456789abcdef") == Role::reader);
}

TEST_CASE("a weak token, or one for both roles, is refused", "[api]") {
  const auto read = [](std::string_view keys) {
    return read_api_settings(Config::parse("[api]\n" + std::string(keys), "waybill.toml"));
  };
  ::setenv("WAYBILL_TEST_SHORT", "secret", 1);
  ::setenv("WAYBILL_TEST_LONG", "0123456789abcdef", 1);
  CHECK_THROWS_WITH(read("admin_token_env = 'WAYBILL_TEST_SHORT'"), Catch::Contains("16 or more"));
  CHECK_THROWS_WITH(
      read("admin_token_env = 'WAYBILL_TEST_LONG'\nread_token_env = 'WAYBILL_TEST_LONG'"),
      Catch::Contains("the same"));
  CHECK_THROWS_WITH(read("map_style = 'style.json'"), Catch::Contains("URL"));
}

TEST_CASE("a client catches up only from a message whose successors are all kept", "[api]") {
  LiveLog log(0xab, 80);
  log.append_change("1");
  log.append_change("2");
  CHECK(log.since(*log.position_of("ab-1")) == "event: change\nid: ab-2\ndata: 2\n\n");
  CHECK(log.since(0));
  CHECK_FALSE(log.since(3));
  CHECK_FALSE(log.position_of("cd-1"));

  log.append_change(std::string(100, '3'));
  CHECK_FALSE(log.since(1));
  CHECK(log.since(2));
  log.append_gap();
  CHECK_FALSE(log.since(3));
}

}  // namespace
}  // namespace waybill::cloud::api
