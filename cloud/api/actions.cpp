#include "cloud/api/actions.hpp"

#include <charconv>

#include "cloud/geofences/store.hpp"
#include "cloud/replay/letter_replay.hpp"
#include "shared/model/json_writer.hpp"
#include "shared/model/text.hpp"

namespace waybill::cloud::api {
namespace {

net::HttpResponse names_response(int status, std::string_view key,
                                 const std::vector<std::string>& names) {
  std::string body;
  JsonWriter json(body);
  json.begin_object().key(key).begin_array();
  for (const std::string& name : names) json.value(name);
  json.end_array().end_object();
  return net::json_response(status, std::move(body));
}

net::HttpResponse store_geofences(const Call& call, IfTaken if_taken) {
  GeofenceOverrides overrides;
  overrides.name = call.id;
  const auto geofences = read_geojson(call.body, overrides);
  if (!geofences) return net::error_response(400, geofences.error().message);
  if (!call.id.empty() && geofences->size() > 1) {
    return net::error_response(400, "one geofence is one feature: POST several to /geofences");
  }
  const auto changed = add_geofences(call.db, *geofences, if_taken);
  if (!changed) return net::error_response(409, changed.error().message);
  std::vector<std::string> names;
  for (const Geofence& geofence : *geofences) names.push_back(geofence.name);
  return names_response(if_taken == IfTaken::refuse && *changed > 0 ? 201 : 200, "stored", names);
}

net::HttpResponse remove_geofence(const Call& call) {
  if (!is_name(call.id)) return net::error_response(404, "geofences has no " + quoted(call.id));
  if (const auto error = remove_geofences(call.db, {call.id})) {
    return net::error_response(404, error->message);
  }
  return names_response(200, "removed", {call.id});
}

net::HttpResponse replay_letter(const Call& call) {
  std::int64_t id = 0;
  const char* end = call.id.data() + call.id.size();
  const LetterOutcome outcome =
      std::from_chars(call.id.data(), end, id).ptr == end
          ? replay_letters(call.settings, call.db, {.filter = {.ids = {id}}})
          : LetterOutcome{};
  if (outcome.failed > 0) {
    return net::error_response(422, "it still fails: " + outcome.first_reason);
  }
  if (outcome.passed == 0)
    return net::error_response(404, "dead_letters has no " + quoted(call.id));
  return names_response(200, "replayed", {call.id});
}

}  // namespace

std::span<const Action> actions() {
  static const std::vector<Action> table{
      {"POST", "geofences", "Add geofences whose names are free", true,
       [](const Call& call) { return store_geofences(call, IfTaken::refuse); }},
      {"PUT", "geofences/{id}", "Add or replace the geofence of this name", true,
       [](const Call& call) { return store_geofences(call, IfTaken::replace); }},
      {"DELETE", "geofences/{id}", "Remove the geofence of this name", false, remove_geofence},
      {"POST", "dead_letters/{id}/replay", "Try this dead letter again", false, replay_letter},
  };
  return table;
}

}  // namespace waybill::cloud::api
