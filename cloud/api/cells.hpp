#pragma once

#include <span>
#include <string>

#include "cloud/api/resources.hpp"
#include "shared/model/json_writer.hpp"

// Values on their way from Postgres to a client. A row's first fields are those of `columns`.
namespace waybill::cloud::api {

void append_json(JsonWriter& json, Kind kind, pg::Field field);
void append_json_object(JsonWriter& json, std::span<const Column> columns, pg::Row row);

/// Text that a spreadsheet would run as a formula gets an apostrophe in front.
void append_csv(std::string& out, Kind kind, pg::Field field);

}  // namespace waybill::cloud::api
