#pragma once

#include <source_location>
#include <string_view>

#include "shared/formats/parser.hpp"

// What must hold of every parser, whatever its input. A breach aborts, which libFuzzer records.
namespace waybill::fuzz {

void require(bool holds, std::string_view claim,
             std::source_location where = std::source_location::current());

/// The records print as valid JSON, and come back equal from a parcel and from Kafka.
void check_records(Records records);

/// Parses a payload whole and in two pieces, and checks the records.
void check_parser(formats::Parser& parser, std::string_view payload);

}  // namespace waybill::fuzz
