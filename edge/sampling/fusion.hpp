#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "edge/sources/source.hpp"

namespace waybill::edge {

/// The source under which the fused readings of every bus source travel, and its format.
inline constexpr std::string_view onboard_source = "onboard";

/// Stands between the bus sources of one vehicle and the buffer: decoded frames and sentences go
/// in, sampled readings come out. Rejects and raw copies go round it, under their own source.
///
/// `now` is the gateway's clock. It counts from boot until the time is known, and can then step
/// either way. A `gateway_timed` reading that comes out with a time since boot is corrected later.
class Fusion {
 public:
  virtual ~Fusion() = default;

  virtual void add(const SourceSettings& input, Origin origin, std::vector<Reading> readings,
                   Time now) = 0;
  /// Appends the readings that are ready. Called each second, and after each piece of a file.
  virtual void collect(Time now, std::vector<Reading>& out) = 0;
  /// Appends all that is held: when the last file has ended, and when the agent stops or reloads.
  virtual void flush(Time now, std::vector<Reading>& out) = 0;
  /// Whether a live input has just shown the vehicle moving or its engine turning.
  virtual bool is_running(Time now) const = 0;

  // Logs of one vehicle are merged by time, so one may have to wait for another.

  /// Whether a file has more to give right now. Every file says so before any is read.
  virtual void set_more_to_come(const SourceSettings& input, bool more) = 0;
  /// Whether readings of this input still wait for another's. Until they do not, its file is read
  /// no further, and the position of its last piece is not committed.
  virtual bool is_ahead(const SourceSettings& input) const = 0;
};

/// Makes the fusion of one vehicle.
using FusionMaker = std::function<std::unique_ptr<Fusion>(std::string_view vehicle)>;

/// Reads the sampling keys of `edge.toml`, given the whole file. Throws ConfigError.
FusionMaker configure_fusion(const Config& file);

}  // namespace waybill::edge
