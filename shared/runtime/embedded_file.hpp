#pragma once

#include <string_view>

namespace waybill {

/// A text file that the build compiled in, with CMake's `waybill_embed`.
struct EmbeddedFile {
  std::string_view name;  ///< Without its folder or extension.
  std::string_view text;
};

}  // namespace waybill
