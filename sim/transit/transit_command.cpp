#include "sim/transit/transit_command.hpp"

#include <fmt/core.h>

#include <csignal>
#include <map>

#include "shared/net/http_server.hpp"
#include "shared/runtime/config_error.hpp"
#include "shared/runtime/files.hpp"
#include "shared/runtime/log.hpp"
#include "shared/runtime/system.hpp"
#include "sim/transit/realtime_feed.hpp"
#include "sim/transit/static_feed.hpp"

namespace waybill::sim {
namespace {

using namespace std::chrono_literals;
using namespace transit;

constexpr std::int64_t max_lines = 10'000;

struct Arguments {
  std::string listen = "127.0.0.1:8090";
  std::int64_t seed = 1;
  std::int64_t lines = 24;
  Faults faults{.period = 5s, .share = 0.03};
  std::filesystem::path write_gtfs;
};

std::string zipped_schedule(const Network& network) {
  const auto file =
      std::filesystem::temp_directory_path() / fmt::format("waybill-gtfs-{:x}.zip", random_id());
  write_static_feed(network, file);
  std::string bytes = read_file(file);
  std::filesystem::remove(file);
  return bytes;
}

class Publisher {
 public:
  Publisher(const Network& network, const Faults& faults) : network_(network), faults_(faults) {}

  net::HttpResponse respond(const net::HttpRequest& request) {
    static const std::map<std::string, Feed> feeds{{"/trip-updates.pb", trip_updates},
                                                   {"/vehicle-positions.pb", vehicle_positions},
                                                   {"/alerts.pb", service_alerts}};
    if (auto response = net::monitoring_response(request)) return *response;
    if (request.path == "/gtfs.zip") return schedule(request);
    const auto feed = feeds.find(request.path);
    if (feed == feeds.end()) {
      return net::error_response(
          404, "there are /gtfs.zip, /trip-updates.pb, /vehicle-positions.pb and /alerts.pb");
    }
    const auto at = net::find_field(request.query, "at");
    const std::optional<Time> time = at ? parse_time(*at) : wall_clock();
    if (!time || *time < Time{}) {
      return net::error_response(400, "at must be a time such as 2027-01-01T10:00:00Z");
    }
    return {200,
            {{"Content-Type", "application/x-protobuf"}},
            answer(feed->second, network_, *time, faults_)};
  }

 private:
  /// It is made when it is first asked for, which takes a while for a country.
  net::HttpResponse schedule(const net::HttpRequest& request) {
    if (zip_.empty()) {
      zip_ = zipped_schedule(network_);
      tag_ = '"' + sha256_hex(zip_) + '"';
    }
    if (net::find_field(request.headers, "If-None-Match") == tag_) return {304};
    return {200, {{"Content-Type", "application/zip"}, {"ETag", tag_}}, zip_};
  }

  const Network& network_;
  Faults faults_;
  std::string zip_;
  std::string tag_;
};

int run(const Arguments& arguments) {
  if (arguments.lines < 1 || arguments.lines > max_lines) {
    throw ConfigError(fmt::format("--lines must be from 1 to {}", max_lines));
  }
  if (!(arguments.faults.share >= 0 && arguments.faults.share <= 1)) {
    throw ConfigError("--faults must be from 0 to 1");
  }
  if (arguments.faults.period < 1s) throw ConfigError("--period must be 1s or more");
  const Result<net::Address> address = net::parse_address(arguments.listen);
  if (!address) throw ConfigError("--listen: " + address.error().message);

  const Network network(static_cast<std::uint64_t>(arguments.seed),
                        static_cast<int>(arguments.lines));
  if (!arguments.write_gtfs.empty()) {
    write_static_feed(network, arguments.write_gtfs);
    return 0;
  }
  Publisher publisher(network, arguments.faults);
  EventLoop loop;
  for (const int signal : {SIGINT, SIGTERM}) loop.on_signal(signal, [&] { loop.stop(); });
  const net::HttpServer server(
      loop, {.address = *address},
      [&](const net::HttpRequest& request, const std::shared_ptr<net::HttpReply>& reply) {
        reply->send(publisher.respond(request));
      });
  log::info("serving {} lines at http://{}", arguments.lines,
            net::Address{address->host, server.port()}.text());
  loop.run();
  return 0;
}

}  // namespace

void define_transit(Command program) {
  const Command command =
      program.subcommand("transit", "Serve the GTFS and GTFS-Realtime feeds of a made-up network");
  auto& arguments = command.arguments<Arguments>();
  command.option("--listen", arguments.listen, "The address to serve on");
  command.option("--seed", arguments.seed, "The same seed gives the same network and delays");
  command.option("--lines", arguments.lines,
                 "Each has about 5 vehicles and 25,200 stop times; 1000 make a country");
  command.option("--period", arguments.faults.period, "How often the feeds change");
  command.option("--faults", arguments.faults.share,
                 "The share of messages that are broken, repeated or late");
  command.option("--write-gtfs", arguments.write_gtfs,
                 "Write the static GTFS to this file, and exit");
  command.action([&arguments] { return run(arguments); });
}

}  // namespace waybill::sim
