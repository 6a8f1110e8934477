#pragma once

#include <functional>

#include "cloud/archive/scope.hpp"
#include "cloud/load/dead_letter_store.hpp"

namespace waybill::cloud {

struct LetterFilter {
  std::vector<std::int64_t> ids;  ///< If there are any, only these, replayed or not.
  Scope scope;
  std::string format;
  std::string reason;  ///< Text that the reason holds, in any letter case.
  bool replayed_too = false;
};

struct StoredLetter : DeadLetterRow {
  std::int64_t id = 0;
  std::string identity;
  std::optional<Time> replayed_at;
};

enum class Payloads { read, skip };

/// Visits the dead letters that pass the filter, a page at a time and by id, until `visit` returns
/// false. It leaves out those that are stored meanwhile.
void for_each_letter(pg::Connection& db, const LetterFilter& filter, Payloads payloads,
                     const std::function<bool(StoredLetter&)>& visit);

}  // namespace waybill::cloud
