#pragma once

#include <string>
#include <string_view>

namespace waybill::cloud {

/// SQL for every signal of the catalogue, in order: `pattern` with the signal's name for each `#`.
std::string for_each_signal(std::string_view pattern, std::string_view separator = ", ");

}  // namespace waybill::cloud
