#include "cloud/stages/stages.hpp"

#include <vector>

namespace waybill::cloud {

std::span<const StageEntry> stage_table() {
  static const std::vector<StageEntry> table{
      // One line for each stage.
  };
  return table;
}

}  // namespace waybill::cloud
