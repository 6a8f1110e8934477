#include "cloud/api/openapi.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cloud/api/actions.hpp"
#include "shared/model/json_writer.hpp"
#include "shared/model/text.hpp"
#include "shared/runtime/command_line.hpp"

namespace waybill::cloud::api {
namespace {

constexpr std::string_view description =
    "The views of Waybill's schema `api`. Each column is a filter: `column=value`, repeated for "
    "any of several, or `column.ne`, `.gt`, `.gte`, `.lt`, `.lte` and `.null=true`.";

constexpr std::string_view shared_components = R"(
"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
"responses": {"error": {"description": "Why the request was refused", "content": {"application/json":
  {"schema": {"type": "object", "required": ["error"], "properties": {"error": {"type": "string"}}}}}}},
"parameters": {
  "id": {"name": "id", "in": "path", "required": true, "schema": {"type": "string"}},
  "from": {"name": "from", "in": "query", "schema": {"type": "string"},
    "description": "The earliest time: RFC 3339, a date, or such as -15m"},
  "to": {"name": "to", "in": "query", "schema": {"type": "string"},
    "description": "The first time that is left out"},
  "columns": {"name": "columns", "in": "query", "schema": {"type": "string"},
    "description": "Only these, with commas between"},
  "order": {"name": "order", "in": "query", "schema": {"type": "string", "enum": ["asc", "desc"]}},
  "limit": {"name": "limit", "in": "query", "schema": {"type": "integer", "minimum": 1},
    "description": "For JSON, 100 by default and 10,000 at most. An export has no limit by default"},
  "cursor": {"name": "cursor", "in": "query", "schema": {"type": "string"},
    "description": "The next_cursor of the page before"},
  "format": {"name": "format", "in": "query", "schema": {"type": "string", "enum": ["json", "csv", "geojson"]}}
})";

constexpr std::string_view object_content =
    R"({"application/json": {"schema": {"type": "object"}}})";

/// A JSON Schema. Any column of a row may be unknown.
std::string schema_of(Kind kind, bool nullable) {
  if (kind == Kind::json) return "{}";
  const char* type = kind == Kind::integer  ? "integer"
                     : kind == Kind::number ? "number"
                     : kind == Kind::flag   ? "boolean"
                                            : "string";
  const char* detail = kind == Kind::time    ? R"(, "format": "date-time")"
                       : kind == Kind::bytes ? R"(, "contentEncoding": "base64")"
                                             : "";
  return nullable ? fmt::format(R"({{"type": ["{}", "null"]{}}})", type, detail)
                  : fmt::format(R"({{"type": "{}"{}}})", type, detail);
}

std::string shared_parameter(std::string_view name) {
  return fmt::format(R"({{"$ref": "#/components/parameters/{}"}})", name);
}

struct Operation {
  std::string method;
  std::string summary;
  std::vector<std::string> parameters;  ///< This and `content` are JSON.
  std::string content;
  bool takes_geojson = false;
};

using Paths = std::map<std::string, std::vector<Operation>>;

void add_view(Paths& paths, const View& view) {
  const Resource& resource = *view.resource;
  const std::string row = fmt::format(R"({{"$ref": "#/components/schemas/{}"}})", resource.name);
  Operation list{"get", resource.summary, {}, {}};
  for (const std::string_view name :
       {"from", "to", "columns", "order", "limit", "cursor", "format"}) {
    if (resource.time.empty() && (name == "from" || name == "to")) continue;
    list.parameters.push_back(shared_parameter(name));
  }
  for (const Column& column : view.columns) {
    if (column.kind == Kind::json || column.kind == Kind::bytes) continue;
    list.parameters.push_back(fmt::format(
        R"({{"name": "{}{}", "in": "query", "schema": {{"type": "array", "items": {}}}}})",
        column.name, column.name == "format" ? ".eq" : "", schema_of(column.kind, false)));
  }
  list.content = fmt::format(
      R"({{"application/json": {{"schema": {{"type": "object", "required": ["data", "next_cursor"], )"
      R"("properties": {{"data": {{"type": "array", "items": {}}}, "next_cursor": {}}}}}}}, "text/csv": {{}}{}}})",
      row, schema_of(Kind::text, true),
      view.place().empty() ? "" : R"(, "application/geo+json": {})");
  paths[resource.name].push_back(std::move(list));
  if (resource.id.empty()) return;
  paths[resource.name + "/{id}"].push_back(
      {"get",
       "The row with this " + resource.id,
       {},
       fmt::format(R"({{"application/json": {{"schema": {}}}}})", row)});
}

Paths fixed_paths() {
  const std::string object(object_content);
  Paths paths;
  paths["session"] = {{"get", "The role of the token, and the dashboard's settings", {}, object}};
  paths["series"] = {
      {"get",
       "One vehicle's readings, reduced for a chart",
       {R"({"name": "vehicle_id", "in": "query", "required": true, "schema": {"type": "string"}})",
        shared_parameter("from"), shared_parameter("to"),
        R"({"name": "points", "in": "query", "schema": {"type": "integer", "minimum": 1, "maximum": 5000}})"},
       object}};
  paths["stream"] = {
      {"get",
       "Vehicles and events: a snapshot, then changes",
       {R"({"name": "Last-Event-ID", "in": "header", "schema": {"type": "string"}})"},
       R"({"text/event-stream": {}})"}};
  for (const Action& action : actions()) {
    paths[action.route].push_back(
        {lower_case(action.method), action.summary, {}, object, action.takes_geojson});
  }
  return paths;
}

void write_operation(JsonWriter& json, const std::string& route, const Operation& operation) {
  std::string id = operation.method + "_" + route;
  std::ranges::replace(id, '/', '_');
  std::erase_if(id, [](char c) { return c == '{' || c == '}'; });
  json.key(operation.method)
      .begin_object()
      .field("operationId", id)
      .field("summary", operation.summary);
  json.key("parameters").begin_array();
  if (route.find("{id}") != std::string::npos) json.raw(shared_parameter("id"));
  for (const std::string& parameter : operation.parameters) json.raw(parameter);
  json.end_array();
  if (operation.takes_geojson) {
    json.key("requestBody").begin_object().field("description", "GeoJSON").field("required", true);
    json.key("content").raw(object_content).end_object();
  }
  json.key("responses")
      .begin_object()
      .key(operation.method == "get" ? "200" : "2XX")
      .begin_object();
  json.field("description", "Success").key("content").raw(operation.content).end_object();
  json.key("default").raw(R"({"$ref": "#/components/responses/error"})").end_object().end_object();
}

}  // namespace

std::string openapi_document(pg::Connection& db, Views& views) {
  Paths paths = fixed_paths();
  std::string schemas;
  JsonWriter schema(schemas);
  schema.begin_object();
  for (const Resource& resource : resources()) {
    const View& view = views.of(db, resource);
    add_view(paths, view);
    schema.key(resource.name)
        .begin_object()
        .field("type", "object")
        .key("properties")
        .begin_object();
    for (const Column& column : view.columns)
      schema.key(column.name).raw(schema_of(column.kind, true));
    schema.end_object().end_object();
  }
  schema.end_object();

  std::string document;
  JsonWriter json(document);
  json.begin_object()
      .field("openapi", "3.1.0")
      .key("info")
      .begin_object()
      .field("title", "Waybill");
  json.field("version", version()).field("description", description).end_object();
  json.key("security").raw(R"([{"token": []}])").key("paths").begin_object();
  for (const auto& [route, operations] : paths) {
    json.key("/api/v1/" + route).begin_object();
    for (const Operation& operation : operations) write_operation(json, route, operation);
    json.end_object();
  }
  json.end_object().key("components");
  json.raw(fmt::format(R"({{"schemas": {},{}}})", schemas, shared_components)).end_object();
  return document;
}

}  // namespace waybill::cloud::api
