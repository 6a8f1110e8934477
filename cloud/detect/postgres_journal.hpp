#pragma once

#include "cloud/detect/journal.hpp"
#include "cloud/storage/postgres.hpp"

namespace waybill::cloud {

enum class Alerts { raise, withhold };

/// The journal in Postgres, where each write also settles the events, trips and alerts that it
/// bears on. It works in the caller's transaction, which must hold the tracks' locks.
class PostgresJournal final : public Journal {
 public:
  PostgresJournal(pg::Connection& db, Alerts alerts) : db_(db), alerts_(alerts) {}

  std::vector<std::optional<Checkpoint>> last_checkpoints(std::span<const Query> queries) override;
  std::vector<Page> read(std::span<const Query> queries, std::size_t limit) override;
  void write(std::span<const Entry> entries) override;

 private:
  pg::Connection& db_;
  Alerts alerts_;
};

}  // namespace waybill::cloud
