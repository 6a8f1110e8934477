#include "edge/sources/keys.hpp"

#include <fcntl.h>

#include <system_error>

#include "shared/runtime/files.hpp"

namespace waybill::edge {

net::Address read_address(const Config& value) {
  const Result<net::Address> address = net::parse_address(value.text());
  if (!address) value.fail(address.error().message);
  return *address;
}

std::filesystem::path read_file_path(const Config& value) {
  if (!value) return {};
  try {
    open_file(value.path(), O_RDONLY | O_NONBLOCK);
  } catch (const std::system_error& error) {
    value.fail(error.what());
  }
  return value.path();
}

net::MqttOptions read_broker(const Config& table, const Config& url) {
  net::MqttOptions options{.url = url.text(),
                           .ca = read_file_path(table["ca"]),
                           .certificate = read_file_path(table["certificate"]),
                           .key = read_file_path(table["key"])};
  try {
    net::check_broker_url(options.url);
  } catch (const ConfigError& error) {
    url.fail(error.what());
  }
  return options;
}

}  // namespace waybill::edge
