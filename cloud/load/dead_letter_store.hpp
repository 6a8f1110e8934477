#pragma once

#include <span>

#include "cloud/storage/postgres.hpp"
#include "cloud/storage/topics.hpp"
#include "shared/wire/dead_letter.hpp"

namespace waybill::cloud {

struct DeadLetterRow {
  wire::DeadLetter letter;
  Provenance provenance;  ///< Its gateway is empty if unknown.
};

/// Stores those that are not there yet, and returns how many they were.
std::size_t store_dead_letters(pg::Connection& db, std::span<const DeadLetterRow> rows);

}  // namespace waybill::cloud
