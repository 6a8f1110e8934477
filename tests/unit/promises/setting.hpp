#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>

namespace waybill::promises {

/// A number from the environment, by which a longer target makes a test larger.
inline std::uint64_t setting(const char* name, std::uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoull(text) : otherwise;
}

}  // namespace waybill::promises
