#pragma once

#include <optional>
#include <string_view>

#include "shared/model/result.hpp"

// Numbers as people and spreadsheets write them: `1234.5`, `1234,5`, `1,234.5`, `1.234,5` and
// `1 234,5`. Only one mark followed by exactly three digits can be read in two ways.
namespace waybill::formats {

/// What is known of a file's decimal mark, which settles `1.234` and `1,234`.
enum class DecimalMark {
  point,
  comma,
  likely_point,  ///< `1.234` has decimals, and `1,234` is ambiguous.
  unknown,       ///< Both are ambiguous.
};

/// Nothing if the text is no number, and an error if it is an ambiguous one.
std::optional<Result<double>> read_numeral(std::string_view text, DecimalMark mark);

/// The decimal mark that the text proves to be in use, if it is such a number.
std::optional<DecimalMark> proven_mark(std::string_view text);

}  // namespace waybill::formats
