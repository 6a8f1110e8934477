#pragma once

#include <span>

#include "shared/model/json_writer.hpp"
#include "shared/model/transit.hpp"

namespace waybill {

/// Each writes a record's public fields, `kind` first, into an object that is already open.
/// A cancelled trip is no measurement, so its kind is `cancellation` and not `delay`.
void write_fields(JsonWriter& json, const Delay& delay);
void write_fields(JsonWriter& json, const Arrival& arrival);
void write_fields(JsonWriter& json, const LineStatus& status);
void write_fields(JsonWriter& json, const Stop& stop);
void write_fields(JsonWriter& json, const ServiceAlert& alert);
void write_fields(JsonWriter& json, const Snapshot& snapshot);

/// Each writes an array of objects.
void write_parts(JsonWriter& json, std::span<const ServiceAlert::Period> periods);
void write_parts(JsonWriter& json, std::span<const ServiceAlert::Subject> subjects);

}  // namespace waybill
