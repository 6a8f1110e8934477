#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "shared/model/records.hpp"

namespace waybill::formats {

/// The largest payload that any transport takes in.
inline constexpr std::size_t max_payload_bytes = std::size_t{64} << 20;

/// What is known of a payload besides its bytes.
struct Context {
  /// The vehicle, for a payload that does not name it.
  std::string_view vehicle_id;
  /// The gateway's clock, for input that has no time of its own. Readings that take it are marked
  /// `gateway_timed`. It may count from boot.
  Time now{};
  /// The true time, if it is known and the input is arriving live. Never set for a replayed file.
  std::optional<Time> trusted_now;
  /// Lines of the file between its preamble and this piece, so that rejects name the right line.
  std::uint64_t lines_skipped = 0;
  /// How many extra signals a mapping may make of the payload, if it can be refused for more.
  std::optional<std::size_t> extras_allowed;
};

struct Parsed {
  Records records;
  /// Unusable values that were left out of records that were otherwise kept.
  std::uint64_t values_left_out = 0;
  /// What was wrong with the first of them, for the log.
  std::string first_left_out;
  /// The payload passed `extras_allowed`, and the rest of its records were skipped.
  bool is_cut_short = false;
};

/// Turns the payloads of one format into records. It does no I/O and reads no clock, so the agent
/// and the cloud's replay get the same records. One thread at a time.
class Parser {
 public:
  virtual ~Parser() = default;

  /// Appends to `out`. It never throws for bad input, which becomes rejects; and every record that
  /// it gives meets the rules stated in its type.
  virtual void parse(std::string_view payload, const Context& context, Parsed& out) = 0;

  /// Gives up what is held back for the next payload, when there will be none.
  virtual void finish(const Context& /*context*/, Parsed& /*out*/) {}

  // A file is read in pieces. Each piece is the file's preamble followed by whole records, so that
  // it can be parsed alone.

  /// Whether a file is one message, which is replaced whole and never added to.
  virtual bool needs_whole_file() const { return false; }

  /// How many bytes at the start of a file every piece needs, such as a CSV header; or nothing, if
  /// `head` is too short to tell.
  virtual std::optional<std::size_t> preamble(std::string_view /*head*/) { return 0; }

  /// How many bytes at the start of `bytes`, which follow the preamble or a former piece, are whole
  /// records. Zero asks for more. At the end of a file, all that is left is the last piece.
  virtual std::size_t whole_records(std::string_view /*bytes*/) { return 0; }
};

}  // namespace waybill::formats
