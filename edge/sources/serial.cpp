#include "edge/sources/serial.hpp"

#include <fcntl.h>
#include <termios.h>

#include "edge/sources/line_source.hpp"

namespace waybill::edge {
namespace {

speed_t read_baud(const Config& key) {
  constexpr auto rates = std::to_array<std::pair<std::int64_t, speed_t>>({{4'800, B4800},
                                                                          {9'600, B9600},
                                                                          {19'200, B19200},
                                                                          {38'400, B38400},
                                                                          {57'600, B57600},
                                                                          {115'200, B115200},
                                                                          {230'400, B230400},
                                                                          {460'800, B460800},
                                                                          {921'600, B921600}});
  if (!key) return B9600;
  std::string known;
  for (const auto& [baud, speed] : rates) {
    if (key.number() == static_cast<double>(baud)) return speed;
    known += (known.empty() ? "" : ", ") + std::to_string(baud);
  }
  key.fail("must be one of " + known);
}

Result<Descriptor> open_port(const std::filesystem::path& port, speed_t speed) {
  Descriptor fd(::open(port.c_str(), O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC));
  if (!fd) return system_failure("cannot open");
  termios mode{};
  if (::tcgetattr(fd.get(), &mode) != 0) return system_failure("not a serial port");
  ::cfmakeraw(&mode);
  ::cfsetspeed(&mode, speed);
  mode.c_cflag = (mode.c_cflag | CLOCAL | CREAD) & ~static_cast<tcflag_t>(CSTOPB | CRTSCTS);
  if (::tcsetattr(fd.get(), TCSANOW, &mode) != 0) return system_failure("cannot set the baud rate");
  return fd;
}

}  // namespace

SourceStarter configure_serial(const Config& table, const SourceSettings& source) {
  const std::filesystem::path port = table["serial"].path();
  const speed_t speed = read_baud(table["baud"]);
  const LineSource::Options options{
      .source = source, .device = port.string(), .open = [=] { return open_port(port, speed); }};
  return [options](Host& host, Intake& intake) {
    return std::make_unique<LineSource>(host.loop, intake, options);
  };
}

}  // namespace waybill::edge
