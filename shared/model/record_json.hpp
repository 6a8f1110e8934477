#pragma once

#include <span>
#include <string>

#include "shared/model/json_writer.hpp"
#include "shared/model/records.hpp"
#include "shared/model/transit_json.hpp"

namespace waybill {

/// Each writes a record's public fields, `kind` first, into an object that is already open.
void write_fields(JsonWriter& json, const Reading& reading);
void write_fields(JsonWriter& json, const Reject& reject);

/// Writes the signals outside the catalogue as one object.
void write_extra(JsonWriter& json, std::span<const Extra> extra);

/// Appends one line of JSON per record, as `normalize` prints them. A snapshot says nothing of its
/// own, and is left out.
void append_json_lines(std::string& out, const Records& records);

}  // namespace waybill
