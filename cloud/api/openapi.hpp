#pragma once

#include <string>

#include "cloud/api/resources.hpp"

namespace waybill::cloud::api {

/// The OpenAPI 3.1 document, made from the tables of resources and actions and the views' columns.
std::string openapi_document(pg::Connection& db, Views& views);

}  // namespace waybill::cloud::api
