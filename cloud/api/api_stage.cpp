#include "cloud/api/api_stage.hpp"

#include "cloud/api/router.hpp"
#include "cloud/api/stage_sampler.hpp"
#include "cloud/stages/stages.hpp"
#include "shared/runtime/log.hpp"

namespace waybill::cloud {
namespace {

/// A query waits for ever on a server that is frozen, but a new connection gives up in seconds.
void watch_database(const std::stop_token& stop, const std::string& url) {
  for (Duration wait{0}; pause(wait, stop);) {
    try {
      const pg::Connection probe(url);
      report_health("api database", std::nullopt);
      wait = std::chrono::seconds(5);
    } catch (const std::runtime_error& error) {
      report_health("api database", error.what());
      wait = std::chrono::seconds(1);
    }
  }
}

}  // namespace

void run_api(const Settings& settings, std::stop_token stop) {
  const api::ApiSettings api = api::read_api_settings(settings.file);
  if (api.tokens.admin.empty() && api.tokens.reader.empty()) {
    settings.file["api"].fail("the API needs a token: set admin_token_file or read_token_file");
  }

  EventLoop loop;
  api::Router router(loop, settings, api);
  net::HttpServerOptions options;
  options.address = api.listen;
  options.certificate = api.certificate;
  options.key = api.key;
  options.max_body_bytes = std::size_t{8} << 20;  // A region's geofences in one GeoJSON file.
  options.screen = std::bind_front(&api::Router::screen, &router);
  const net::HttpServer server(loop, std::move(options),
                               std::bind_front(&api::Router::handle, &router));

  const bool has_tls = !api.certificate.empty();
  log::info("api: listening on {}://{}", has_tls ? "https" : "http",
            net::Address{api.listen.host, server.port()}.text());
  if (!has_tls && !api.listen.is_loopback()) {
    log::warn(
        "api: tokens cross the network in the clear: set certificate and key, or put a TLS proxy "
        "in front");
  }

  const std::jthread sampler(
      [&](const std::stop_token& own) { api::sample_stages(settings, own); });
  const std::jthread watch(watch_database, settings.postgres_url);
  const std::stop_callback on_stop(stop, [&] { loop.post([&] { loop.stop(); }); });
  loop.run();
}

}  // namespace waybill::cloud
