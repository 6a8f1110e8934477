#include "edge/sources/listen.hpp"

#include <fmt/core.h>

#include <variant>

#include "edge/sources/keys.hpp"
#include "shared/model/json_writer.hpp"
#include "shared/model/text.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::edge {
namespace {

using Routes = std::map<std::string, Listeners::Route>;

struct Target {
  const Listeners::Route* route;
  std::string vehicle;
};

net::HttpResponse with_header(net::HttpResponse response, const char* name, const char* value) {
  response.headers.emplace_back(name, value);
  return response;
}

/// Where a request goes, or its refusal. It needs no body.
std::variant<Target, net::HttpResponse> find_target(const Routes& routes,
                                                    const net::HttpRequest& request) {
  constexpr std::string_view prefix = "/sources/";
  std::string_view path = request.path;
  if (path.ends_with('/')) path.remove_suffix(1);
  if (path == "/healthz") return net::HttpResponse{.body = "ok\n"};
  if (!path.starts_with(prefix)) return net::error_response(404, "POST to /sources/NAME");
  path.remove_prefix(prefix.size());
  const std::size_t slash = std::min(path.find('/'), path.size());
  const auto found = routes.find(std::string(path.substr(0, slash)));
  if (found == routes.end()) {
    return net::error_response(404, "no source here is named " + quoted(path.substr(0, slash)));
  }
  const Listeners::Route& route = found->second;
  if (route.token && !same_secret(request.bearer_token(), *route.token)) {
    return with_header(net::error_response(401, "this source needs its bearer token"),
                       "WWW-Authenticate", "Bearer");
  }
  if (request.method != "POST") {
    return with_header(net::error_response(405, "a source takes POST only"), "Allow", "POST");
  }
  const auto encoding = net::find_field(request.headers, "Content-Encoding");
  if (encoding && !equal_ignoring_case(*encoding, "identity")) {
    return net::error_response(415, "send the body with no Content-Encoding");
  }
  if (slash == path.size()) return Target{&route, {}};
  std::string vehicle = net::url_decode(path.substr(slash + 1));
  if (!route.takes_vehicle) {
    return net::error_response(400, "a bus source has one vehicle, which its configuration names");
  }
  if (!is_name(vehicle)) {
    return net::error_response(400, "a vehicle id is 1 to 200 bytes with no control character");
  }
  return Target{&route, std::move(vehicle)};
}

net::HttpResponse answer(const Outcome& outcome) {
  if (outcome.status == Outcome::Status::too_large) {
    return net::error_response(413, "nothing was stored: " + outcome.first_problem);
  }
  if (outcome.status != Outcome::Status::stored) {
    return with_header(net::error_response(503, "nothing was stored: " + outcome.first_problem),
                       "Retry-After", "5");
  }
  std::string body;
  JsonWriter json(body);
  json.begin_object()
      .field("records", outcome.records)
      .field("rejects", outcome.rejects)
      .field("values_left_out", outcome.values_left_out);
  if (!outcome.first_problem.empty()) json.field("first_problem", outcome.first_problem);
  json.end_object();
  return net::json_response(202, std::move(body));
}

void handle(const Routes& routes, net::HttpRequest request,
            const std::shared_ptr<net::HttpReply>& reply) {
  auto found = find_target(routes, request);
  if (auto* refusal = std::get_if<net::HttpResponse>(&found)) {
    return reply->send(std::move(*refusal));
  }
  const auto& [route, vehicle] = std::get<Target>(found);
  if (auto response = route->signature ? route->signature(request) : std::nullopt) {
    return reply->send(std::move(*response));
  }
  if (request.body.empty()) return reply->send(net::error_response(400, "the body is empty"));
  route->intake->take(
      Payload{.bytes = request.body,
              .holder = &request.body,
              .origin = Origin::sender,
              .vehicle_id = vehicle,
              .done = [reply](const Outcome& outcome) { reply->send(answer(outcome)); }});
}

class Listening final : public Source {
 public:
  Listening(Listeners& listeners, Listeners::Door door, std::string source, Listeners::Route route)
      : listeners_(listeners), door_(std::move(door)), source_(std::move(source)) {
    listeners_.add(door_, source_, std::move(route));
  }
  ~Listening() override { listeners_.remove(door_, source_); }

 private:
  Listeners& listeners_;
  Listeners::Door door_;
  std::string source_;
};

}  // namespace

void Listeners::add(const Door& door, const std::string& source, Route route) {
  const std::string address = door.address.text();
  // An idle server may hold the port, and one with TLS is made anew to read renewed files.
  std::erase_if(servers_, [&](const auto& entry) {
    const Door& old = entry.second.door;
    const bool fits = entry.first == address && old.certificate.empty() && door.certificate.empty();
    return entry.second.routes.empty() && old.address.port == door.address.port && !fits;
  });
  Server& server = servers_[address];
  if (!server.http) {
    server.door = door;
    const auto screen = [&server](const net::HttpRequest& request) {
      auto found = find_target(server.routes, request);
      auto* refusal = std::get_if<net::HttpResponse>(&found);
      return refusal != nullptr ? std::optional(std::move(*refusal)) : std::nullopt;
    };
    server.http = std::make_unique<net::HttpServer>(
        loop_,
        net::HttpServerOptions{.address = door.address,
                               .max_body_bytes = formats::max_payload_bytes,
                               .certificate = door.certificate,
                               .key = door.key,
                               .screen = screen},
        [&server](net::HttpRequest request, const std::shared_ptr<net::HttpReply>& reply) {
          handle(server.routes, std::move(request), reply);
        });
  } else if (server.door.certificate != door.certificate) {
    throw ConfigError(
        fmt::format("source {}: sources that share {} need the same certificate", source, address));
  }
  server.routes[source] = std::move(route);
}

void Listeners::remove(const Door& door, const std::string& source) {
  servers_.at(door.address.text()).routes.erase(source);
}

void Listeners::prune() {
  std::erase_if(servers_, [](const auto& entry) { return entry.second.routes.empty(); });
}

SourceStarter configure_listen(const Config& table, const SourceSettings& source) {
  const Listeners::Door door{read_address(table["listen"]), read_file_path(table["certificate"]),
                             read_file_path(table["key"])};
  if (door.certificate.empty() != door.key.empty()) table.fail("TLS needs certificate and key");
  const Listeners::Route route{.token = table.secret("token"),
                               .signature = configure_signature(table, source),
                               .takes_vehicle = source.kind != formats::FormatKind::bus};
  if (!door.address.is_loopback() && !route.token && !route.signature) {
    table["listen"].fail(
        "other machines can reach this address, so the source needs token_file, token_env or a "
        "signature");
  }
  return [door, route, name = source.name](Host& host, Intake& intake) -> std::unique_ptr<Source> {
    Listeners::Route bound = route;
    bound.intake = &intake;
    return std::make_unique<Listening>(host.listeners, door, name, std::move(bound));
  };
}

}  // namespace waybill::edge
