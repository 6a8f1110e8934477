#pragma once

#include <memory>
#include <span>

#include "shared/formats/formats.hpp"
#include "shared/runtime/config.hpp"
#include "shared/runtime/embedded_file.hpp"

// Parsers that a mapping file drives. Each throws ConfigError for a mistake in the mapping.
namespace waybill::formats {

std::unique_ptr<Parser> make_json_parser(const Config& mapping);
std::unique_ptr<Parser> make_csv_parser(const Config& mapping);

/// The JSON mappings in shared/formats/mappings. Each is a format of its file's name.
std::span<const EmbeddedFile> shipped_mappings();

/// For `json`, `csv` and the shipped mappings, in place of which the options may name another.
std::unique_ptr<Parser> make_mapped_parser(const FormatOptions& options);

}  // namespace waybill::formats
