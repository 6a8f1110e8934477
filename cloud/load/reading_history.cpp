#include "cloud/load/reading_history.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cloud/load/signal_columns.hpp"

namespace waybill::cloud {

std::vector<std::vector<ReceivedReading>> read_history(pg::Connection& db,
                                                       std::span<const HistoryQuery> queries,
                                                       std::size_t limit) {
  static const std::string sql = fmt::format(R"(
      SELECT q.n - 1, r.*
      FROM unnest($1::int4[], $2::timestamptz[], $3::timestamptz[])
           WITH ORDINALITY AS q(track, earliest, latest, n),
           LATERAL (SELECT measured_at, received_at, {} FROM readings
                    WHERE track = q.track AND measured_at BETWEEN q.earliest AND q.latest
                    ORDER BY measured_at LIMIT $4) r
      ORDER BY q.n, r.measured_at)",
                                             for_each_signal("#"));
  std::vector<std::vector<ReceivedReading>> found(queries.size());
  if (queries.empty()) return found;

  // A caller may leave a range open with Time::min() or Time::max(), which Postgres cannot hold.
  const auto bounded = [](Time time) {
    return std::clamp(time, Time{}, Time{std::chrono::sys_days{std::chrono::year{9999} / 1 / 1}});
  };
  pg::Array tracks(pg::Type::int4);
  pg::Array earliest(pg::Type::timestamptz);
  pg::Array latest(pg::Type::timestamptz);
  for (const HistoryQuery& query : queries) {
    tracks.int4(static_cast<std::int32_t>(query.track));
    earliest.time(bounded(query.range.from));
    latest.time(bounded(query.range.to));
  }
  for (const pg::Row row : db.execute(sql, {tracks, earliest, latest, limit})) {
    ReceivedReading& reading = found.at(row[0].integer()).emplace_back();
    reading.measured_at = row[1].time();
    reading.received_at = row[2].time();
    int column = 3;
    for (const SignalInfo& about : catalogue) {
      if (const pg::Field steps = row[column++]) {
        reading.signals.set_steps(about.signal, steps.integer());
      }
    }
  }
  return found;
}

}  // namespace waybill::cloud
