#pragma once

#include <filesystem>

#include "sim/transit/network.hpp"

namespace waybill::sim::transit {

/// Writes the network's timetable as a GTFS zip. Throws std::runtime_error.
void write_static_feed(const Network& network, const std::filesystem::path& file);

}  // namespace waybill::sim::transit
