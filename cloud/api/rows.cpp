#include "cloud/api/rows.hpp"

#include "cloud/api/cells.hpp"
#include "cloud/api/page.hpp"
#include "shared/model/text.hpp"

namespace waybill::cloud::api {

net::HttpResponse list_rows(pg::Connection& db, const Selection& selection) {
  const Page page = fetch_page(db, selection, selection.limit.value_or(default_page_rows));
  std::string body;
  JsonWriter json(body);
  json.begin_object().key("data").begin_array();
  for (std::size_t i = 0; i < page.size; ++i)
    append_json_object(json, selection.columns, page.rows[i]);
  json.end_array().key("next_cursor");
  page.last_key.empty() ? json.raw("null") : json.value(encode_cursor(page.last_key));
  json.end_object();
  return net::json_response(200, std::move(body));
}

net::HttpResponse find_row(pg::Connection& db, const View& view, const std::string& id) {
  if (const auto selection = parse_selection(view, {{view.resource->id, id}}, Time{})) {
    if (const Page page = fetch_page(db, *selection, 1); page.size == 1) {
      std::string body;
      JsonWriter json(body);
      append_json_object(json, view.columns, page.rows[0]);
      return net::json_response(200, std::move(body));
    }
  }
  return net::error_response(404, view.resource->name + " has no " + quoted(id));
}

}  // namespace waybill::cloud::api
