#pragma once

#include <span>

#include "cloud/load/tracks.hpp"
#include "cloud/storage/postgres.hpp"

namespace waybill::cloud {

struct HistoryQuery {
  TrackId track{};
  TimeRange range;
};

/// For each query, the first `limit` stored readings in its range, in order; all in one statement.
/// They have their times and catalogue signals, but no vehicle id and no extras.
std::vector<std::vector<ReceivedReading>> read_history(pg::Connection& db,
                                                       std::span<const HistoryQuery> queries,
                                                       std::size_t limit);

}  // namespace waybill::cloud
