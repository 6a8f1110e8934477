#include "edge/sources/transports.hpp"

#include <vector>

#include "edge/sources/can.hpp"
#include "edge/sources/file.hpp"
#include "edge/sources/gpsd.hpp"
#include "edge/sources/listen.hpp"
#include "edge/sources/mqtt.hpp"
#include "edge/sources/poll/poll.hpp"
#include "edge/sources/serial.hpp"

namespace waybill::edge {

std::span<const Transport> transports() {
  static const std::vector<Transport> table{
      {"listen", configure_listen}, {"mqtt", configure_mqtt}, {"file", configure_file},
      {"poll", configure_poll},     {"can", configure_can},   {"serial", configure_serial},
      {"gpsd", configure_gpsd},
  };
  return table;
}

}  // namespace waybill::edge
