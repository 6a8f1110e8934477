#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "shared/model/result.hpp"

namespace waybill::cloud {

/// A gateway, and globs of what it may report.
struct Permit {
  std::string name;
  std::vector<std::string> vehicles;
  std::vector<std::string> feeds;
};

/// Splits lists at commas, semicolons and bars, and checks the name and the globs. A gateway that
/// is given no list of either kind may report everything; one that is given any, only those.
Result<Permit> make_permit(std::string_view name, const std::vector<std::string>& vehicles,
                           const std::vector<std::string>& feeds);

/// Reads CSV with the column `name` and at least one of `vehicles` and `feeds`, or `name` alone.
/// An error starts with its line.
Result<std::vector<Permit>> read_roster(std::string_view csv);

}  // namespace waybill::cloud
