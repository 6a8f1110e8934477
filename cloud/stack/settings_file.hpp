#pragma once

#include <span>
#include <string>
#include <string_view>

namespace waybill::cloud {

/// One line of `waybill.toml` that `up` keeps current.
struct ManagedSetting {
  std::string table;
  std::string key;
  std::string value;  ///< As TOML.
};

/// Brings a TOML text up to date, and changes nothing else in it. A line that `up` wrote ends in a
/// mark. A key that is set without the mark is the user's, and stays as it is.
std::string with_settings(std::string_view toml, std::span<const ManagedSetting> settings);

}  // namespace waybill::cloud
