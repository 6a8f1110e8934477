#pragma once

#include "cloud/storage/postgres.hpp"
#include "shared/net/http.hpp"

namespace waybill::cloud::api {

/// `GET /series`: one vehicle's readings over a span, reduced to as many points as a chart can
/// show.
net::HttpResponse read_series(pg::Connection& db, const net::Fields& query);

}  // namespace waybill::cloud::api
