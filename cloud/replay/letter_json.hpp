#pragma once

#include "cloud/load/dead_letter_store.hpp"
#include "shared/model/json_writer.hpp"

namespace waybill::cloud {

/// Writes the columns of `api.dead_letters` into an object that is already open. The payload, if
/// there is one, is `payload` where it is text, and `payload_hex` otherwise.
void write_fields(JsonWriter& json, const DeadLetterRow& row);

}  // namespace waybill::cloud
