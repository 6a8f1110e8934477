#pragma once

#include <array>
#include <memory>
#include <vector>

#include "shared/formats/can/candump.hpp"
#include "shared/formats/can/decoder.hpp"
#include "shared/formats/line_parser.hpp"
#include "shared/formats/precedence.hpp"

namespace waybill::formats {

/// The format `candump`: one reading for each frame that gives a value, from a log or a socket.
///
/// For the sampler (`FormatOptions::sampled`) it gives less: each signal from its best supplier on
/// the bus only, and no more often than `finest_interval` unless it is a state that has changed.
class CanParser final : public LineParser {
 public:
  explicit CanParser(const FormatOptions& options);

  /// Takes a frame from a socket. `at` is on the gateway's clock.
  void take_live(const can::Frame& frame, Time at, const Context& context, Parsed& out);

  const std::vector<can::Filter>& filters() const { return decoder_.filters(); }

 private:
  struct Channel {
    Precedence precedence;
    std::int64_t slot = -1;  ///< The `finest_interval` of the last value that was given.
    double number = 0;
  };
  struct Coordinate {
    Time at;
    double degrees = 0;
  };

  std::optional<Error> parse_line(std::string_view line, const Context& context,
                                  Parsed& out) override;
  /// Returns the reading that it appended, if any.
  Reading* take(const can::Frame& frame, Time at, const Context& context, Parsed& out);
  bool is_wanted(const can::Value& value, Time at);
  void pair_coordinates(Signals& signals, Time at);

  can::Decoder decoder_;
  bool sampled_;
  can::CandumpLine line_;
  std::vector<Channel> channels_;
  std::array<std::optional<Coordinate>, 2> unpaired_;  ///< Latitude and longitude.
};

std::unique_ptr<Parser> make_candump_parser(const FormatOptions& options);

}  // namespace waybill::formats
