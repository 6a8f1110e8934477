#pragma once

#include <set>

#include "cloud/ledger/ledger.hpp"
#include "cloud/storage/postgres.hpp"

namespace waybill::cloud {

/// The entries of those runs, new ones too, locked until the transaction ends.
Ledger lock_runs(pg::Connection& db, const std::set<RunKey>& runs);
/// Precondition: the entries came from `lock_runs`, in this transaction.
void save_runs(pg::Connection& db, const Ledger& ledger);

struct WholeLedger {
  Ledger runs;
  std::set<RunKey> vanished;  ///< Their gateways stopped listing them before they were settled.
};

WholeLedger read_ledger(pg::Connection& db);

}  // namespace waybill::cloud
