#include "cloud/api/router.hpp"

#include "cloud/api/actions.hpp"
#include "cloud/api/export.hpp"
#include "cloud/api/observed_reply.hpp"
#include "cloud/api/openapi.hpp"
#include "cloud/api/rows.hpp"
#include "cloud/api/series.hpp"
#include "cloud/stages/stages.hpp"
#include "shared/model/json_writer.hpp"
#include "shared/model/text.hpp"
#include "shared/runtime/files.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::cloud::api {
namespace {

constexpr std::string_view prefix = "/api/v1/";
constexpr int connections = 4;

bool is_api(const net::HttpRequest& request) {
  return request.path.starts_with("/api/");
}

bool only_reads(const net::HttpRequest& request) {
  return request.method == "GET" || request.method == "HEAD";
}

bool announces_body(const net::HttpRequest& request) {
  return net::find_field(request.headers, "Content-Length").value_or("0") != "0" ||
         net::find_field(request.headers, "Transfer-Encoding");
}

/// A path under `prefix`, taken apart.
struct Target {
  const Resource* resource = nullptr;
  std::string id;
  std::string route;  ///< Such as `events/{id}`.
};

Target read_target(std::string_view path) {
  if (!path.starts_with(prefix)) return {};
  path.remove_prefix(prefix.size());
  if (path.ends_with('/')) path.remove_suffix(1);
  const std::string name(path.substr(0, path.find('/')));
  Target target{find_resource(name), {}, name};
  if (target.resource) target.route = target.resource->name;
  if (name.size() == path.size()) return target;
  path.remove_prefix(name.size() + 1);
  const std::string_view second = path.substr(0, path.find('/'));
  target.id = net::url_decode(second);
  target.route.append("/{id}").append(path.substr(second.size()));
  return target;
}

/// `allowed` is empty if no method would do.
net::HttpResponse no_such_route(const std::string& allowed) {
  if (allowed.empty())
    return net::error_response(404, "no such path: /api/v1/openapi.json lists them");
  net::HttpResponse response = net::error_response(405, "this path takes " + allowed);
  response.headers.emplace_back("Allow", allowed);
  return response;
}

}  // namespace

Router::Router(EventLoop& loop, const Settings& settings, const ApiSettings& api)
    : loop_(loop),
      settings_(settings),
      api_(api),
      files_(share_folder() / "dashboard", api.map_style),
      stream_(loop, settings.postgres_url, views_),
      pool_(loop, settings.postgres_url, connections) {}

std::optional<net::HttpResponse> Router::screen(const net::HttpRequest& request) const {
  const Role role = api_.tokens.role_of(request.bearer_token());
  net::HttpResponse refusal;
  if (only_reads(request) && announces_body(request)) {
    refusal = net::error_response(400, "a GET has no body");
  } else if (!is_api(request)) {
    if (only_reads(request)) return std::nullopt;
    refusal = no_such_route("GET");
  } else if (role == Role::nobody) {
    refusal = net::error_response(401, "send a valid token, as Authorization: Bearer");
    refusal.headers.emplace_back("WWW-Authenticate", "Bearer");
  } else if (role == Role::reader && !only_reads(request)) {
    refusal = net::error_response(403, "this token is read-only");
  } else {
    return std::nullopt;
  }
  finish_head(refusal, "refused");
  return refusal;
}

void Router::handle(net::HttpRequest request, Reply reply) {
  if (is_api(request)) return handle_api(std::move(request), std::move(reply));
  const std::string problems = request.path == "/healthz" ? health_problems() : "";
  if (!problems.empty()) return reply->send(unavailable(trim(problems)));
  if (auto monitoring = net::monitoring_response(request))
    return reply->send(std::move(*monitoring));
  observe(std::move(reply), "dashboard")->send(files_.respond(request));
}

void Router::handle_api(net::HttpRequest request, Reply reply) {
  const Target target = read_target(request.path);
  const std::string& route = target.route;
  const auto answer = [&](std::function<net::HttpResponse(pg::Connection&)> work) {
    pool_.answer(observe(reply, route), std::move(work));
  };
  const bool is_list = target.resource && route == target.resource->name;
  const bool is_row =
      target.resource && !target.resource->id.empty() && route == target.resource->name + "/{id}";

  if (only_reads(request)) {
    if (is_list) return list(*target.resource, std::move(request.query), observe(reply, route));
    if (is_row) {
      return answer([this, target](pg::Connection& db) {
        return find_row(db, views_.of(db, *target.resource), target.id);
      });
    }
    if (route == "stream") return stream_.subscribe(request, observe(reply, route));
    if (route == "session") return observe(reply, route)->send(describe_session(request));
    if (route == "series") {
      return answer([query = request.query](pg::Connection& db) { return read_series(db, query); });
    }
    if (route == "openapi.json") {
      return answer([this](pg::Connection& db) {
        return net::json_response(200, openapi_document(db, views_));
      });
    }
  }
  std::string allowed = is_list || is_row ? "GET" : "";
  for (const Action& action : actions()) {
    if (action.route != route) continue;
    if (action.method == request.method) {
      return answer(
          [this, &action, id = target.id, request = std::move(request)](pg::Connection& db) {
            return action.run({settings_, db, id, request.body});
          });
    }
    allowed += (allowed.empty() ? "" : ", ") + action.method;
  }
  observe(reply, "unknown")->send(no_such_route(allowed));
}

void Router::list(const Resource& resource, net::Fields query, Reply reply) {
  // A page is answered by the job that reads the query; an export starts once that job is done.
  struct Outcome {
    net::HttpResponse response;
    std::optional<Selection> to_export;
  };
  const auto outcome = std::make_shared<Outcome>();
  pool_.run(
      [this, outcome, &resource, query = std::move(query)](pg::Connection& db) {
        auto selection = parse_selection(views_.of(db, resource), query, wall_clock());
        if (!selection) {
          outcome->response = net::error_response(400, selection.error().message);
        } else if (selection->format == Format::json) {
          outcome->response = list_rows(db, *selection);
        } else {
          outcome->to_export = std::move(*selection);
        }
      },
      [this, outcome, reply = std::move(reply)](std::optional<net::HttpResponse> failure) {
        if (outcome->to_export)
          return start_export(loop_, pool_, std::move(*outcome->to_export), reply);
        reply->send(std::move(failure ? *failure : outcome->response));
      });
}

net::HttpResponse Router::describe_session(const net::HttpRequest& request) const {
  const bool is_admin = api_.tokens.role_of(request.bearer_token()) == Role::admin;
  std::string body;
  JsonWriter json(body);
  json.begin_object().field("role", is_admin ? "admin" : "reader").field("version", version());
  if (!api_.map_style.empty()) json.field("map_style", api_.map_style);
  json.end_object();
  return net::json_response(200, std::move(body));
}

}  // namespace waybill::cloud::api
