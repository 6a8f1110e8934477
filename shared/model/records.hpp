#pragma once

#include <string>
#include <tuple>
#include <vector>

#include "shared/model/reading.hpp"
#include "shared/model/transit.hpp"

namespace waybill {

/// Input that gave no record. It is numbered and shipped like one, and ends as a dead letter.
struct Reject {
  std::string reason;      ///< Passes `is_text`: quote input with `quoted`.
  std::string where;       ///< Such as `line 12` or `element 3`; empty for the whole payload.
  std::string payload;     ///< Any bytes. Enough to parse again alone: a CSV row has its header.
  std::string vehicle_id;  ///< The id given from outside the payload, if there was one.
  Stamp stamp;

  bool operator==(const Reject&) const = default;
};

/// Records of every kind. Code that treats all kinds alike goes through `lists`, so that a new
/// kind is one member and one entry there.
struct Records {
  std::vector<Reading> readings;
  std::vector<Reject> rejects;
  std::vector<Delay> delays;
  std::vector<Arrival> arrivals;
  std::vector<LineStatus> line_statuses;
  std::vector<Stop> stops;
  std::vector<ServiceAlert> service_alerts;
  std::vector<Snapshot> snapshots;

  template <class Self>
  static auto lists(Self& self) {
    return std::tie(self.readings, self.rejects, self.delays, self.arrivals, self.line_statuses,
                    self.stops, self.service_alerts, self.snapshots);
  }

  /// Calls `visit(record)` for each record, kind by kind. Every kind has a `stamp`.
  template <class Visit>
  void for_each(Visit visit) {
    visit_all(*this, visit);
  }
  template <class Visit>
  void for_each(Visit visit) const {
    visit_all(*this, visit);
  }

  std::size_t size() const;
  bool empty() const { return size() == 0; }
  void clear();
  void append(Records&& other);
  /// Removes the records numbered `first` and above, and returns them.
  Records split_off(RecordNumber first);

  bool operator==(const Records&) const = default;

 private:
  template <class Self, class Visit>
  static void visit_all(Self& self, Visit& visit) {
    const auto visit_list = [&](auto& list) {
      for (auto& record : list) visit(record);
    };
    std::apply([&](auto&... list) { (visit_list(list), ...); }, lists(self));
  }
};

/// A payload exactly as it came, kept so that the cloud can parse it again. It has no number.
struct RawCopy {
  std::string payload;
  std::string vehicle_id;  ///< The id given from outside the payload, if there was one.
  Time accepted_at{};

  bool operator==(const RawCopy&) const = default;
};

/// Consecutive records of one run, with the payloads they came from.
struct Batch {
  std::string source;
  std::string format;
  Records records;
  std::vector<RawCopy> raw_copies;

  /// Precondition: `later` is of the same source and format.
  void append(Batch&& later);

  bool operator==(const Batch&) const = default;
};

}  // namespace waybill
