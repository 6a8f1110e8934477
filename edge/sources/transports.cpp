#include "edge/sources/transports.hpp"

#include <vector>

#include "edge/sources/poll/poll.hpp"

namespace waybill::edge {

std::span<const Transport> transports() {
  static const std::vector<Transport> table{
      // One line for each: {"key", configure_key},
      {"poll", configure_poll},
  };
  return table;
}

}  // namespace waybill::edge
