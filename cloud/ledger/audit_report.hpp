#pragma once

#include <set>

#include "cloud/ledger/ledger.hpp"

namespace waybill::cloud {

/// `accepted` is the sum of the others.
struct Totals {
  std::uint64_t accepted = 0;
  std::uint64_t delivered = 0;
  std::uint64_t buffered = 0;
  std::uint64_t evicted = 0;
  std::uint64_t unaccounted = 0;

  bool operator==(const Totals&) const = default;
};

struct MissingRange {
  RunKey run;
  std::string source;
  Span records;
  /// Evicted for `quota` or `damage`. Unaccounted, as `undelivered` or with a run that `vanished`.
  std::string_view cause;
};

/// A run whose end nobody saw: it may have taken in more than the ledger knows.
struct UnknownRun {
  RunKey run;
  std::string source;
  std::optional<Time> after;  ///< None for a run that is known only as another's predecessor.
};

/// Records that left Kafka before a stage had read them.
struct Gap {
  std::string stage;
  std::string topic;
  std::int64_t partition = 0;
  std::int64_t first_offset = 0;
  std::optional<std::int64_t> last_offset;  ///< None if the whole log was replaced.
  std::optional<Time> after;
  Time found_at{};
};

struct AuditReport {
  Totals totals;
  std::map<std::string, Totals> gateways;
  std::uint64_t raw_copies_evicted = 0;
  std::vector<MissingRange> evicted;
  std::vector<MissingRange> unaccounted;
  std::vector<UnknownRun> unknown_runs;
  std::vector<Gap> gaps;

  bool passes() const { return unaccounted.empty() && gaps.empty(); }
};

/// What a vanished run last held is unaccounted.
AuditReport audit_ledger(const Ledger& ledger, const std::set<RunKey>& vanished);

std::string to_json(const AuditReport& report);
std::string to_text(const AuditReport& report);

}  // namespace waybill::cloud
