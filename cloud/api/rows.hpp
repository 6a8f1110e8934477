#pragma once

#include "cloud/api/selection.hpp"

namespace waybill::cloud::api {

/// `GET /<resource>`: one page, as JSON.
net::HttpResponse list_rows(pg::Connection& db, const Selection& selection);

/// `GET /<resource>/<id>`. Precondition: the resource has an id.
net::HttpResponse find_row(pg::Connection& db, const View& view, const std::string& id);

}  // namespace waybill::cloud::api
