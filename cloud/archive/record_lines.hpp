#pragma once

#include "cloud/storage/topics.hpp"
#include "shared/model/records.hpp"

// What `archive export`, `dlq` and `tail` print.
namespace waybill::cloud {

/// Where some records came from. An empty member is left out.
struct Origin {
  const Provenance& provenance;
  RunId run{};
  std::string_view object;
  std::optional<Time> corrected_at;
};

/// Prints a line of JSON for each record: what `normalize` prints, and where it came from.
void print_records(const Batch& batch, const Origin& origin);

/// Sixteen hexadecimal digits, as in `api.ledger`.
std::string format_run(RunId run);

/// Writes to standard output at once. Throws std::system_error if that fails, and ends the program
/// quietly if the reader has gone, as `head` does.
void print_bytes(std::string_view bytes);

}  // namespace waybill::cloud
