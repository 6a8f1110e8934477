#pragma once

#include <catch2/catch.hpp>
#include <cstdlib>
#include <optional>
#include <string>

namespace waybill::test {

/// The path of a real recording below $WAYBILL_SAMPLES. Without that variable it reports the test
/// as skipped and gives nothing, and the test should return.
inline std::optional<std::string> sample(const std::string& name) {
  const char* folder = std::getenv("WAYBILL_SAMPLES");
  if (folder == nullptr || *folder == '\0') {
    WARN("SKIPPED: WAYBILL_SAMPLES is not set, so there is no " << name);
    return std::nullopt;
  }
  return std::string(folder) + "/" + name;
}

}  // namespace waybill::test
