#pragma once

#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "shared/formats/mapping/mapping.hpp"
#include "shared/formats/parser.hpp"

namespace waybill::formats {

/// Records past this many readings in one payload are rejects. Files are read in smaller pieces.
inline constexpr std::size_t max_readings_per_payload = 2'000'000;

/// Applies a mapping to one record at a time.
class ReadingBuilder {
 public:
  explicit ReadingBuilder(Mapping mapping);

  const Mapping& mapping() const { return mapping_; }
  /// For the reader to fill, with one value for each of the mapping's paths.
  std::span<Value> values() { return values_; }

  /// Starts a payload. Both arguments must last until it has been read.
  void begin(const Context& context, Parsed& out, DecimalMark decimal);

  /// Appends a reading for each time among the values; or nothing, and says why. `bytes` is the
  /// record as it came, if there is such a thing, to quote.
  std::optional<Error> add_record(std::string_view bytes);

  /// The error that the values report, by the mapping's `error` paths.
  std::optional<Error> reported_error() const;

  /// Counts the halves of positions that are still waiting.
  void finish(Parsed& out);

 private:
  /// What has become of the record in hand.
  struct Tally {
    std::size_t first_reading;
    bool applies = false;  ///< Some rule is for this kind of record.
    bool present = false;  ///< Some rule's field is there, if only blank.
    bool kept = false;
    std::uint64_t left_out = 0;
    std::string first_left_out;

    void leave_out(const Lookup& field, std::string_view why);
  };

  std::optional<Error> build(Tally& tally, std::string_view bytes);
  void apply(const ValueRule& rule, const Value& value, Reading& reading, Tally& tally);
  Reading& reading_at(Time time, bool gateway_timed, const Tally& tally);
  Result<Time> record_time() const;
  std::optional<Error> name_vehicle(const Tally& tally);
  void settle_positions(Tally& tally);
  bool pair_position(Reading& reading, Tally& tally);

  Mapping mapping_;
  std::vector<Value> values_;
  const Context* context_ = nullptr;
  Parsed* out_ = nullptr;
  DecimalMark decimal_{};
  std::size_t reading_limit_ = 0;
  std::size_t extras_ = 0;  ///< In the payload so far.

  /// Some loggers send latitude and longitude as two records. The first waits here, by vehicle.
  struct HalfPosition {
    Signal signal;
    std::int64_t steps;
    Time time;
  };
  bool positions_come_in_halves_;
  std::unordered_map<std::string, HalfPosition> halves_;
};

}  // namespace waybill::formats
