#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// Finds the records in JSON text without parsing them, so that each is parsed, and can fail, alone.
// The text is objects with spaces, commas and square brackets between them. That covers one
// object, an array, JSON Lines, and any run of whole records cut from one of those.
namespace waybill::formats {

inline constexpr std::size_t max_json_depth = 64;

/// Where the next record starts at or after `at`, or the size of the text.
std::size_t skip_to_record(std::string_view text, std::size_t at);

/// Where the record at `start` probably ends, or zero. It does if that much parses as JSON.
std::size_t guess_record_end(std::string_view text, std::size_t start);

struct RecordEnd {
  std::size_t end;
  bool certain;  ///< More text could not change it.
  bool too_deep = false;
};

/// Where the record at `start` ends. One that is cut short or is no object ends where another
/// seems to start, so it takes none of its neighbours with it.
RecordEnd find_record_end(std::string_view text, std::size_t start);

/// How many bytes at the start of the text are whole records.
std::size_t whole_json_records(std::string_view text);

/// The record with quotes around `NaN`, `Infinity` and numbers too large for 64 bits. Common
/// libraries write them, and they should cost one value rather than the record.
std::string quote_wild_numbers(std::string_view record);

}  // namespace waybill::formats
