#include "cloud/windows/window_settings.hpp"

#include "shared/model/text.hpp"
#include "shared/runtime/config.hpp"

namespace waybill::cloud {

WindowSettings read_window_settings(const Config& file) {
  const Config table = file["windows"];
  const auto duration = [&](std::string_view key, Duration fallback) {
    const Duration value = table[key].duration_or(fallback);
    if (value < Duration::zero() || value > std::chrono::years(100)) {
      table[key].fail("must be between zero and 100 years");
    }
    return value;
  };
  WindowSettings settings;
  settings.tolerance = duration("tolerance", settings.tolerance);
  settings.stale_after = duration("stale_after", settings.stale_after);
  const std::string late = lower_case(table["late"].text_or("revise"));
  if (late != "revise" && late != "drop") table["late"].fail(R"(must be "revise" or "drop")");
  if (late == "drop") settings.late = LatePolicy::drop;
  return settings;
}

}  // namespace waybill::cloud
