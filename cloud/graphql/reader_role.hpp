#pragma once

#include <optional>
#include <string>

#include "cloud/storage/postgres.hpp"

// The role `waybill_reader_<database>` cannot log in, and may only select from the schema `api`.
// Roles belong to the server, so each database has its own.
namespace waybill::cloud {

/// Makes the role, if this account may, and gives it today's views, if it exists.
void set_up_reader_role(pg::Connection& db);

/// Its name, if this account can take it and it can read the views.
std::optional<std::string> usable_reader_role(pg::Connection& db);

}  // namespace waybill::cloud
