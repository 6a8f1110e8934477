#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "shared/model/result.hpp"

namespace waybill::formats::gtfs {

class Schedule;

/// A schedule that needs more memory than this is refused.
inline constexpr std::size_t max_schedule_bytes = std::size_t{1} << 30;
/// And so is one whose tables are larger than this, unzipped.
inline constexpr std::uint64_t max_schedule_text_bytes = std::uint64_t{16} << 30;

struct LoadedSchedule {
  std::shared_ptr<const Schedule> schedule;
  std::string summary;  ///< Such as `282 trips, 7346 stop times`.
  std::string warning;  ///< How many rows or values were left out and why the first was; or empty.
};

/// Reads a static GTFS zip as a stream, which takes seconds for a country. Errors do not name the
/// file. `stop` ends it early, with an error.
Result<LoadedSchedule> load_schedule(const std::filesystem::path& zip, std::stop_token stop = {});

/// Why the file cannot be a static GTFS, from its table of contents alone.
std::optional<Error> check_schedule_file(const std::filesystem::path& zip);

}  // namespace waybill::formats::gtfs
