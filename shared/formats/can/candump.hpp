#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "shared/formats/can/frame.hpp"
#include "shared/model/result.hpp"
#include "shared/model/time.hpp"

namespace waybill::formats::can {

struct CandumpLine {
  std::optional<Time> time;
  Frame frame;            ///< Its interface points into the line.
  bool has_data = false;  ///< Remote requests and error frames have none.
};

/// Reads a line as `candump -l` logs it, or as `candump` shows it, into `out`.
///
///     (1533226488.230570) can0 0B4#000000001D0B7A5E
///     (1533226488.230570)  can0  0B4   [8]  00 00 00 00 1D 0B 7A 5E
std::optional<Error> read_candump_line(std::string_view line, CandumpLine& out);

/// Appends a line in the first of those forms.
void append_candump_line(std::string& out, Time time, const Frame& frame);

}  // namespace waybill::formats::can
