#include <catch2/catch.hpp>
#include <thread>

#include "shared/model/text.hpp"
#include "shared/net/http.hpp"
#include "shared/net/http_client.hpp"
#include "shared/net/http_server.hpp"
#include "shared/runtime/config.hpp"
#include "shared/runtime/system.hpp"

using namespace waybill;
using namespace std::chrono_literals;
using Catch::Contains;

TEST_CASE("times are read with their offset and printed in UTC", "[model]") {
  CHECK(format_time(*parse_time("2027-01-01T11:00:00.1239+01:00")) == "2027-01-01T10:00:00.123Z");
  CHECK(unix_ms(*parse_time("2027-01-01 05:00:00-0500")) == 1'798'797'600'000);
  CHECK(format_time(*parse_time("0001-01-01T00:00:00Z")) == "0001-01-01T00:00:00.000Z");
  CHECK_FALSE(parse_time("2027-02-30T10:00:00Z"));
  CHECK_FALSE(parse_time("2027-01-01T10:00:00.5"));
  CHECK(parse_duration("1.5 H") == 90min);
  CHECK_FALSE(parse_duration("-1s"));
}

TEST_CASE("any bytes can be quoted as text on one line", "[model]") {
  CHECK(quoted(std::string("ü\xff\n\0", 5)) == R"("ü\xff\n\x00")");
  CHECK(quoted("üüü", 3) == R"("üü...")");
  CHECK(matches_glob("FORD-*1", "FORD-0101"));
  CHECK_FALSE(matches_glob("FORD-?", "FORD-01"));
}

TEST_CASE("configuration is read as people type it, and mistakes name their place", "[config]") {
  const Config file = Config::parse(
      "\xEF\xBB\xBF[Uplink]\r\nInterval = '30 s'\r\nsize = '2'\r\n[[source]]\r\nname = "
      "'van'\r\nrwa = true\r\n",
      "edge.toml");
  CHECK(file["uplink"]["interval"].duration() == 30s);
  CHECK(file["uplink"]["size"].integer(1, 3) == 2);
  const Config source = file["source"].items().at(0);
  CHECK(source["name"].text() == "van");
  CHECK_FALSE(source["raw"].flag_or(false));
  CHECK_THROWS_WITH(source["format"].text(), R"(edge.toml:4: source "van": format: is required)");
  CHECK_THROWS_WITH(file.reject_unknown_keys(),
                    R"(edge.toml:6: source "van": rwa: unknown key (did you mean "raw"?))");
  CHECK_THROWS_AS(Config::parse("a = ", "edge.toml"), ConfigError);
}

TEST_CASE("a keyed hash matches RFC 4231", "[runtime]") {
  CHECK(hmac_sha256_hex("Jefe", "what do ya want for nothing?") ==
        "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
}

TEST_CASE("the HTTP server answers, streams and refuses", "[net]") {
  EventLoop loop;
  net::HttpServerOptions options{.address = {"127.0.0.1", 0}, .max_body_bytes = 100'000};
  options.screen = [](const net::HttpRequest& request) -> std::optional<net::HttpResponse> {
    if (request.path == "/locked") return net::error_response(401, "no token");
    return std::nullopt;
  };
  const net::HttpServer server(loop, options, [](net::HttpRequest request, auto reply) {
    if (request.path == "/throw") throw std::runtime_error("on purpose");
    if (request.path != "/stream") return reply->send({202, {}, request.body});
    reply->begin_stream({});
    for (const auto& [name, value] : request.query) reply->write(name + value);
    reply->end_stream();
  });
  const std::string url = "http://127.0.0.1:" + std::to_string(server.port());
  const std::jthread thread([&](std::stop_token stop) {
    const std::stop_callback on_stop(stop, [&] { loop.stop(); });
    loop.run();
  });

  net::HttpClient client;
  const auto post = [&](const std::string& path, const std::string& body) {
    return *client.send({.method = "POST", .url = url + path, .body = body});
  };
  CHECK(post("/", std::string(100'000, 'x')).body == std::string(100'000, 'x'));
  CHECK(post("/", "").status == 202);
  CHECK(post("/", std::string(5'000'000, 'x')).status == 413);
  CHECK(post("/locked", "x").status == 401);
  CHECK(post("/throw", "x").status == 500);
  CHECK(post("/stream?a=1+2&b=%26", "").body == "a1 2b&");
  CHECK(client.send({.url = url, .headers = {{"X", std::string(20'000, 'x')}}})->status == 431);
  CHECK_THAT(client.send({.url = url, .headers = {{"X", "a\r\nb"}}}).error().message,
             Contains("line break"));
}

TEST_CASE("any bytes survive a URL, and a broken escape stays as it is", "[http]") {
  using namespace waybill::net;
  const std::string bytes("aZ9-._~ /+%\xC3\xA9\0", 14);
  CHECK(url_encode(bytes) == "aZ9-._~%20%2F%2B%25%C3%A9%00");
  CHECK(url_decode(url_encode(bytes)) == bytes);
  CHECK(url_decode("%2f+%zz%-1%4") == "/+%zz%-1%4");
}
