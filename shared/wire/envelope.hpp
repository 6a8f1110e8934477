#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "shared/model/result.hpp"
#include "shared/model/stamp.hpp"

namespace waybill::wire {

/// The most that one parcel's body may take.
inline constexpr std::size_t max_parcel_bytes = std::size_t{8} << 20;
/// The most that one shipment may take: what the broker and the topics must let through.
inline constexpr std::size_t max_shipment_bytes = std::size_t{9} << 20;

/// Ties a receipt to its shipment. Random, so that no receipt fits another start's shipment.
enum class Token : std::uint64_t { none = 0 };

/// Record numbers from `first` to `last`, both included.
struct Range {
  RecordNumber first = 0;
  RecordNumber last = 0;

  bool operator==(const Range&) const = default;
};

/// Records that the gateway gave up, and when it had taken them in (the epoch if unknown).
struct Loss {
  enum class Cause : std::uint8_t { quota, damage };

  Range numbers;
  Time from{};
  Time to{};
  Cause cause = Cause::quota;

  bool operator==(const Loss&) const = default;
};

/// A manifest's entry: all that the gateway knows of one run. Entries can arrive twice or late.
struct RunState {
  RunId run{};
  RunId predecessor{};  ///< The same source's run before this one, in the same buffer.
  std::string source;
  RecordNumber accepted = 0;  ///< The highest number given out.
  bool closed = false;        ///< `accepted` is final.
  std::vector<Range> held;    ///< Still in the buffer, this shipment's parcels included.
  std::vector<Loss> evicted;
  std::uint64_t raw_copies_evicted = 0;

  bool operator==(const RunState&) const = default;
};

/// A packed batch. The numbers stand outside the body, so that the ledger can count a parcel whose
/// version is newer than the cloud.
struct Parcel {
  RunId run{};
  RecordNumber first = 0;
  std::uint32_t count = 0;  ///< Zero for a batch of raw copies alone.
  std::uint16_t version = 0;
  std::string body;

  bool operator==(const Parcel&) const = default;
};

/// What a gateway publishes. With no parcels it is a heartbeat. Latest values travel in the same
/// form, with no token, no manifest, and parcels of no run.
struct Shipment {
  Token token{};
  std::vector<RunState> manifest;
  std::vector<Parcel> parcels;  ///< Oldest first.
  std::uint64_t backlog_bytes = 0;
  /// What the operator should know, such as a damaged buffer. Repeated until it has a receipt.
  std::string notice;
  /// The manifest lists every run that the gateway still knows. Otherwise it leaves out those with
  /// nothing new. A gateway forgets a run once all of it, and its closing, have had a receipt.
  bool whole_manifest = false;

  bool operator==(const Shipment&) const = default;
};

/// The bridge's word that Kafka has a shipment.
struct Receipt {
  Token token{};
  Time time{};  ///< The bridge's clock as it sent this.

  bool operator==(const Receipt&) const = default;
};

std::string encode(const Shipment& shipment);
std::string encode(const Receipt& receipt);

// The decoders take any bytes, at any alignment.

/// Checks the envelope: every range is in order and below 2^62, and all text is text. It does not
/// look inside the parcels.
Result<Shipment> decode_shipment(std::string_view bytes);
/// Verifies the envelope's structure and gives its token: all that the bridge needs.
Result<Token> read_token(std::string_view shipment);
Result<Receipt> decode_receipt(std::string_view bytes);

}  // namespace waybill::wire
