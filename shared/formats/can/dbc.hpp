#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "shared/formats/can/message.hpp"

namespace waybill::formats::can {

struct Dbc {
  std::vector<Message> messages;      ///< No id twice, though a name may repeat.
  std::vector<std::string> warnings;  ///< Each starts with its line number and a colon.
};

/// Takes any bytes. DBC files in use are seldom faultless, so a fault gives a warning and costs
/// only the statement that has it.
Dbc parse_dbc(std::string_view text);

}  // namespace waybill::formats::can
