#pragma once

#include <memory>
#include <optional>

#include "shared/formats/formats.hpp"
#include "shared/formats/gtfs/entity_pattern.hpp"

namespace waybill::formats {

namespace gtfs {
class Schedule;
}

/// Trip updates become delays, vehicle positions readings, and alerts service alerts.
class GtfsRealtimeParser final : public Parser {
 public:
  explicit GtfsRealtimeParser(std::optional<gtfs::EntityPattern> pattern = {})
      : pattern_(std::move(pattern)) {}

  /// Applies from the next payload on.
  void use(std::shared_ptr<const gtfs::Schedule> schedule) { schedule_ = std::move(schedule); }

  void parse(std::string_view payload, const Context& context, Parsed& out) override;
  bool needs_whole_file() const override { return true; }

 private:
  std::optional<gtfs::EntityPattern> pattern_;
  std::shared_ptr<const gtfs::Schedule> schedule_;
};

std::unique_ptr<Parser> make_gtfs_realtime_parser(const FormatOptions& options);

}  // namespace waybill::formats
