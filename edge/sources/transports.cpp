#include "edge/sources/transports.hpp"

#include <vector>

namespace waybill::edge {

std::span<const Transport> transports() {
  static const std::vector<Transport> table{
      // One line for each: {"key", configure_key},
  };
  return table;
}

}  // namespace waybill::edge
