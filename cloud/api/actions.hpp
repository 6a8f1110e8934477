#pragma once

#include <span>
#include <string>

#include "cloud/settings/settings.hpp"
#include "cloud/storage/postgres.hpp"
#include "shared/net/http.hpp"

namespace waybill::cloud::api {

struct Call {
  const Settings& settings;
  pg::Connection& db;
  const std::string& id;  ///< Decoded: any bytes.
  const std::string& body;
};

/// A request that changes something, and so takes the admin token.
struct Action {
  std::string method;
  std::string route;  ///< Under `/api/v1/`, with `{id}` for the second segment.
  std::string summary;
  bool takes_geojson;
  net::HttpResponse (*run)(const Call&);
};

std::span<const Action> actions();

}  // namespace waybill::cloud::api
