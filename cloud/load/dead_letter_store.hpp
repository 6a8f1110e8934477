#pragma once

#include <array>
#include <span>

#include "cloud/storage/postgres.hpp"
#include "cloud/storage/topics.hpp"
#include "shared/wire/dead_letter.hpp"

namespace waybill::cloud {

/// The names of `DeadLetter::Kind`, in its order.
inline constexpr std::array letter_kinds{"reject", "record", "parcel", "message"};

struct DeadLetterRow {
  wire::DeadLetter letter;
  Provenance provenance;  ///< Its gateway is empty if unknown.
};

/// The dead letter of a Kafka record that could not be used.
DeadLetterRow letter_for(const kafka::Message& message, const std::string& reason);

/// The `identity` of the dead letter of a numbered record or reject.
std::string letter_identity(const std::string& gateway, RunId run, RecordNumber number);

/// Stores those that are not there yet, and returns how many they were.
std::size_t store_dead_letters(pg::Connection& db, std::span<const DeadLetterRow> rows);

}  // namespace waybill::cloud
