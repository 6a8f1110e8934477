#include "cloud/stages/stages.hpp"

#include <vector>

#include "cloud/api/api_stage.hpp"
#include "cloud/archive/archive_stage.hpp"
#include "cloud/archive/retention.hpp"
#include "cloud/bridge/bridge.hpp"
#include "cloud/load/load.hpp"
#include "cloud/notify/notify.hpp"
#include "cloud/unpack/unpack.hpp"
#include "cloud/windows/window_stage.hpp"

namespace waybill::cloud {

std::span<const StageEntry> stage_table() {
  static const std::vector<StageEntry> table{
      {"bridge", run_bridge},   {"unpack", run_unpack},       {"load", run_load},
      {"window", run_window},   {"notify", run_notify},       {"api", run_api},
      {"archive", run_archive}, {"retention", run_retention},
  };
  return table;
}

}  // namespace waybill::cloud
