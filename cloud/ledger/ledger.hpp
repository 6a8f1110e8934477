#pragma once

#include <map>
#include <optional>
#include <string>

#include "cloud/ledger/ranges.hpp"
#include "shared/wire/envelope.hpp"

namespace waybill::cloud {

/// Where a run's accepted records are. Each is in exactly one of these.
struct Balance {
  Ranges delivered;
  Ranges evicted;  ///< Given up to the quota.
  Ranges damaged;  ///< Given up to a damaged buffer.
  Ranges buffered;
  Ranges unaccounted;  ///< The gateway no longer has them, and they never came.
};

/// All that the cloud has heard of one run. Every member only grows (`closed_at` only falls), so
/// manifests and parcels may come twice, late or in any order, and the result is the same.
struct RunLedger {
  std::string source;
  RunId predecessor{};
  RecordNumber accepted = 0;
  std::optional<RecordNumber> closed_at;
  std::uint64_t raw_copies_evicted = 0;
  std::optional<Time> first_seen_at;
  std::optional<Time> last_seen_at;
  /// When it was last in a manifest that listed all of its buffer's runs.
  std::optional<Time> last_roll_call_at;
  Ranges delivered;
  Ranges evicted;
  Ranges damaged;
  Ranges released;  ///< What some manifest counted as accepted and no longer held.

  void note(const wire::RunState& state, Time received_at);
  void note_roll_call(Time received_at);
  /// Returns how many of the records had not been delivered before.
  std::uint64_t deliver(const Span& records, Time received_at);

  /// Delivered outranks given up, which outranks held.
  Balance balance() const;

  bool operator==(const RunLedger&) const = default;

 private:
  void see(Time received_at);
};

struct RunKey {
  std::string gateway;
  RunId run{};

  auto operator<=>(const RunKey&) const = default;
};

using Ledger = std::map<RunKey, RunLedger>;

}  // namespace waybill::cloud
