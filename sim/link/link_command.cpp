#include "sim/link/link_command.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "shared/model/json_writer.hpp"
#include "shared/model/text.hpp"
#include "shared/net/http_server.hpp"
#include "shared/runtime/config_error.hpp"
#include "shared/runtime/log.hpp"
#include "sim/link/proxy.hpp"

namespace waybill::sim {
namespace {

using namespace std::chrono_literals;

struct Profile {
  std::string_view name;
  LinkCondition condition;
  bool flaps = false;  ///< It is dead every other period.
};

constexpr Way silent{.swallows = true};
constexpr Way slow{.bits_per_second = 40'000, .delay = 400ms};
constexpr std::array<Profile, 7> profiles{{
    {"good"},
    {"dead", {.dead = true}},
    {"black-hole", {.up = silent, .down = silent}},
    {"black-hole-up", {.up = silent}},
    {"black-hole-down", {.down = silent}},
    {"flapping", {}, true},
    {"2g", {.up = slow, .down = slow}},
}};

struct Arguments {
  std::string listen = "127.0.0.1:18883";
  std::string to;
  std::string profile = "good";
  std::string control;
  Duration period = 5s;
};

std::string profile_names() {
  std::string names;
  for (const Profile& profile : profiles)
    names.append(names.empty() ? "" : ", ").append(profile.name);
  return names;
}

Result<Profile> find_profile(std::string_view name) {
  const auto* found = std::ranges::find(profiles, lower_case(trim(name)), &Profile::name);
  if (found != profiles.end()) return *found;
  return Error{fmt::format("unknown profile {}: there are {}", quoted(name), profile_names())};
}

template <class T>
T option_value(std::string_view option, Result<T> value) {
  if (!value) throw ConfigError(fmt::format("{}: {}", option, value.error().message));
  return *value;
}

class FaultyLink {
 public:
  FaultyLink(EventLoop& loop, const Arguments& arguments)
      : proxy_(loop, option_value("--listen", net::parse_address(arguments.listen)),
               option_value("--to", net::parse_address(arguments.to))),
        period_(arguments.period),
        flapper_(loop) {
    choose(option_value("--profile", find_profile(arguments.profile)));
    log::info("forwarding port {} to {}", proxy_.port(), arguments.to);
  }

  net::HttpResponse respond(const net::HttpRequest& request) {
    if (request.method != "GET") {
      const Result<Profile> profile = find_profile(request.body);
      if (!profile) return net::error_response(400, profile.error().message);
      choose(*profile);
    }
    const LinkTotals totals = proxy_.totals();
    std::string body;
    JsonWriter(body)
        .begin_object()
        .field("profile", profile_.name)
        .field("connections", totals.connections)
        .field("bytes_up", totals.bytes_up)
        .field("bytes_down", totals.bytes_down)
        .end_object();
    return {200, {{"Content-Type", "application/json"}}, body + '\n'};
  }

 private:
  void choose(const Profile& profile) {
    log::info("the link is now {}", profile.name);
    profile_ = profile;
    proxy_.set(profile_.condition);
    if (!profile.flaps) return flapper_.cancel();
    flapper_.every(period_, [this] {
      profile_.condition.dead = !profile_.condition.dead;
      proxy_.set(profile_.condition);
    });
  }

  Proxy proxy_;
  Profile profile_;
  Duration period_;
  Timer flapper_;
};

int run(const Arguments& arguments) {
  if (arguments.period < 10ms) throw ConfigError("--period must be 10ms or more");
  EventLoop loop;
  for (const int signal : {SIGINT, SIGTERM}) loop.on_signal(signal, [&] { loop.stop(); });
  FaultyLink link(loop, arguments);
  std::optional<net::HttpServer> control;
  if (!arguments.control.empty()) {
    const net::Address address = option_value("--control", net::parse_address(arguments.control));
    if (!address.is_loopback()) throw ConfigError("--control takes no token, so must be loopback");
    control.emplace(
        loop, net::HttpServerOptions{.address = address},
        [&](const net::HttpRequest& request, const std::shared_ptr<net::HttpReply>& reply) {
          reply->send(link.respond(request));
        });
  }
  loop.run();
  return 0;
}

}  // namespace

void define_link(Command program) {
  const Command command = program.subcommand("link", "Forward TCP over a link with faults");
  auto& arguments = command.arguments<Arguments>();
  command.option("--listen", arguments.listen, "The address to give gateways as their broker's");
  command.option("--to", arguments.to, "The broker's real address").required();
  command.option("--profile", arguments.profile, "One of " + profile_names());
  command.option("--period", arguments.period, "How long a flapping link is up, and then down");
  command.option("--control", arguments.control,
                 "An address to POST another profile's name to, and to GET the counts from");
  command.action([&arguments] { return run(arguments); });
}

}  // namespace waybill::sim
