#include "cloud/enrolment/broker.hpp"

#include <algorithm>
#include <csignal>
#include <fstream>
#include <set>

#include "cloud/enrolment/account.hpp"
#include "cloud/enrolment/authority.hpp"
#include "cloud/storage/migrations.hpp"
#include "shared/net/address.hpp"
#include "shared/runtime/files.hpp"
#include "shared/runtime/log.hpp"
#include "shared/wire/envelope.hpp"

namespace waybill::cloud {

namespace fs = std::filesystem;

namespace {

constexpr std::string_view heading = "# Written by waybill, which replaces any change.\n";

/// No gateway can have such a name, since a plain name has no colon.
std::string bridge_name(int number) {
  return fmt::format("bridge:{}", number);
}

net::Address address_in(const Config& key, std::string_view url) {
  constexpr std::string_view scheme = "mqtts://";
  if (url.starts_with(scheme)) {
    const auto address = net::parse_address(url.substr(scheme.size()));
    if (address && is_host(address->host)) return *address;
  }
  key.fail("must be mqtts://host:port");
}

/// For a file that Mosquitto reads as another user, whatever our umask is.
void write_for_broker(const fs::path& file, std::string_view text) {
  write_file(file, text);
  fs::permissions(file, fs::perms::group_read | fs::perms::others_read, fs::perm_options::add);
}

void write_generated(const fs::path& file, const std::string& text) {
  if (fs::exists(file) && !fs::is_empty(file) && !read_file(file).starts_with(heading)) {
    throw ConfigError(
        fmt::format("{} was not written by waybill: move it, or give mqtt.acl_file another place",
                    file.string()));
  }
  write_for_broker(file, std::string(heading) + text);
}

std::string access_list(int bridges, pg::Connection& db) {
  const pg::Rows revoked =
      db.execute("SELECT name FROM gateways WHERE revoked_at IS NOT NULL ORDER BY name");
  std::string text = R"(
# A client's name, %u, is the one in its certificate.
pattern write waybill/v1/up/+/%u
pattern write waybill/v1/live/+/%u
pattern read waybill/v1/down/%u
)";
  for (int number = 1; number <= bridges; ++number) {
    text += fmt::format(R"(
user {}
topic read waybill/v1/up/#
topic read waybill/v1/live/#
topic write waybill/v1/down/#
)",
                        bridge_name(number));
  }
  for (const pg::Row row : revoked) text += fmt::format("\nuser {}\ntopic deny #\n", row[0].text());
  return text;
}

/// The broker as the bridges reach it, and as gateways do.
std::pair<net::Address, net::Address> broker_addresses(const Settings& settings) {
  const Config table = settings.file["mqtt"];
  return {address_in(table["url"], settings.mqtt.url),
          address_in(table["public_url"], settings.mqtt.public_url)};
}

/// Where the access list is as Mosquitto sees it. The broker's other files are beside it.
fs::path mounted_access_list(const Settings& settings) {
  const fs::path& own = settings.mqtt.acl_file;
  const fs::path file = own.empty() ? "/etc/mosquitto/conf.d/waybill.acl" : fs::absolute(own);
  const fs::path folder = read_broker_settings(settings.file).mounted_at;
  return folder.empty() ? file : folder / file.filename();
}

std::string broker_config(const Settings& settings) {
  const auto [inner, outer] = broker_addresses(settings);
  std::set<std::string> bindings;  // An empty one is every address.
  for (const std::string& host : {inner.host, outer.host}) {
    const bool is_private = inner.is_loopback() && outer.is_loopback();
    bindings.insert(!is_private ? "" : is_ip_address(host) ? host : "127.0.0.1");
  }
  const fs::path acl_file = mounted_access_list(settings);
  std::string text = fmt::format(R"(
allow_anonymous false
acl_file {}
max_packet_size {}
set_tcp_nodelay true
# Gateways keep their data until Kafka has it, so the broker need keep nothing.
retain_available false
max_queued_messages 20000
max_queued_bytes 268435456
)",
                                 acl_file.string(), wire::max_shipment_bytes + 4096);
  for (const std::string& binding : bindings) {
    text += fmt::format(R"(
listener {0}{1}
cafile {2}/waybill-ca.crt
certfile {2}/waybill-broker.crt
keyfile {2}/waybill-broker.key
require_certificate true
use_identity_as_username true
use_username_as_clientid true
)",
                        inner.port, binding.empty() ? "" : " " + binding,
                        acl_file.parent_path().string());
  }
  return text;
}

void certify_bridges(const MqttSettings& mqtt, int bridges, const Authority& authority) {
  for (int number = 1; number <= bridges; ++number) {
    const fs::path stem = mqtt.ca_key.parent_path() / fmt::format("bridge-{}", number);
    const bool is_ours = number == 1 && !mqtt.certificate.empty() && !mqtt.key.empty();
    const fs::path certificate = is_ours ? mqtt.certificate : fs::path(stem.string() + ".crt");
    const fs::path key = is_ours ? mqtt.key : fs::path(stem.string() + ".key");
    if (fs::exists(certificate)) continue;
    make_private_folder(key.parent_path());
    make_private_folder(certificate.parent_path());
    if (!fs::exists(key)) write_file(key, make_private_key(), Access::owner_only);
    write_file(certificate, authority.certify_client(bridge_name(number), read_file(key)));
    log::info("wrote the certificate of bridge {} to {}", number, certificate.string());
  }
}

/// A stale file may name some other process, which must not get the signal.
bool signal_broker(const fs::path& pid_file) {
  pid_t pid = 0;
  std::string program;
  std::ifstream(pid_file) >> pid;
  std::ifstream(fmt::format("/proc/{}/comm", pid)) >> program;
  return program == "mosquitto" && kill(pid, SIGHUP) == 0;
}

}  // namespace

BrokerSettings read_broker_settings(const Config& file) {
  const Config mqtt = file["mqtt"];
  return {.bridges = mqtt["bridges"] ? static_cast<int>(mqtt["bridges"].integer(1, 1000)) : 1,
          .pid_file = mqtt["pid_file"].path_or({}),
          .mounted_at = mqtt["mounted_at"].text_or("")};
}

void prepare_broker(const Settings& settings) {
  const MqttSettings& mqtt = settings.mqtt;
  if (mqtt.ca_key.empty()) return;
  const Config table = settings.file["mqtt"];
  if (mqtt.ca.empty() || mqtt.acl_file.empty()) table["ca_key"].fail("needs ca and acl_file too");
  const BrokerSettings broker = read_broker_settings(settings.file);
  const auto [inner, outer] = broker_addresses(settings);

  Authority::establish(mqtt.ca, mqtt.ca_key);
  const Authority authority(mqtt.ca, mqtt.ca_key);
  certify_bridges(mqtt, broker.bridges, authority);

  const fs::path folder = fs::absolute(mqtt.acl_file).parent_path();
  if (fs::create_directories(folder)) fs::permissions(folder, fs::perms{0755});
  const fs::path key = folder / "waybill-broker.key";
  if (!fs::exists(key)) write_file(key, make_private_key(), Access::owner_only);
  hand_over(key, server_account("mosquitto"));

  std::vector<std::string> hosts{inner.host};
  if (outer.host != inner.host) hosts.push_back(outer.host);
  write_for_broker(folder / "waybill-ca.crt", authority.certificate());
  write_for_broker(folder / "waybill-broker.crt", authority.certify_broker(hosts, read_file(key)));
  write_generated(folder / broker_config_name, broker_config(settings));
  publish_access_list(settings);
  log::info("wrote Mosquitto's configuration to {}", (folder / broker_config_name).string());
}

std::string describe_broker(const Settings& settings) {
  const fs::path acl_file = mounted_access_list(settings);
  const std::string config = broker_config(settings);
  pg::Connection db = open_database(settings.postgres_url);
  return fmt::format("# {}\n{}\n# {}\n{}", (acl_file.parent_path() / broker_config_name).string(),
                     config, acl_file.string(),
                     access_list(read_broker_settings(settings.file).bridges, db));
}

bool publish_access_list(const Settings& settings) {
  const fs::path& file = settings.mqtt.acl_file;
  if (file.empty()) return false;
  const BrokerSettings broker = read_broker_settings(settings.file);

  pg::Connection db = open_database(settings.postgres_url);
  // Of two writers, the later must have read the later list.
  db.script("SELECT pg_advisory_lock(hashtext('waybill access list'))");
  write_generated(file, access_list(broker.bridges, db));
  return signal_broker(broker.pid_file);
}

bool is_host(const std::string& text) {
  if (is_ip_address(text)) return text != "0.0.0.0" && text != "::";
  return !text.empty() && text.size() <= 253 && std::ranges::all_of(text, [](unsigned char c) {
    return c < 128 && (std::isalnum(c) || c == '.' || c == '-' || c == '_');
  });
}

}  // namespace waybill::cloud
