#include "cloud/stack/servers.hpp"

#include <fmt/core.h>

#include <fstream>

#include "cloud/enrolment/broker.hpp"
#include "shared/runtime/files.hpp"
#include "shared/wire/envelope.hpp"

namespace waybill::cloud {

namespace fs = std::filesystem;

namespace {

constexpr int oldest_postgres = 15;
constexpr int newest_postgres = 30;

fs::path formatting_folder(const fs::path& home) {
  fs::path folder = home.string() + ".new";
  if (!fs::exists(home)) {
    fs::remove_all(folder);
    make_private_folder(folder);
  }
  return folder;
}

/// Debian keeps each version's programs off the PATH. Data needs the version that made it.
fs::path postgres_program(const std::string& name, const fs::path& home) {
  const fs::path version_file = home / "data" / "PG_VERSION";
  const bool has_data = fs::exists(version_file);
  const int oldest = has_data ? std::stoi(read_file(version_file)) : oldest_postgres;
  std::vector<fs::path> folders;
  for (int version = oldest; version <= (has_data ? oldest : newest_postgres); ++version) {
    folders.emplace_back(fmt::format("/usr/lib/postgresql/{}/bin", version));
  }
  return find_program(name, folders, fmt::format("postgresql-{}", oldest));
}

std::vector<std::string> java(std::initializer_list<std::string> arguments) {
  const fs::path jars = share_folder() / "kafka";
  if (!fs::exists(jars)) {
    throw std::runtime_error(fmt::format("Kafka is not in {}: run `make build`", jars.string()));
  }
  // Without a UTF-8 locale Java cannot open a path that has other than ASCII in it.
  std::vector<std::string> command{
      "/usr/bin/env", "LC_ALL=C.UTF-8", "LANGUAGE=C",
      find_program("java", {}, "openjdk-17-jre-headless"),
      // Kafka mostly moves large messages, so the optimising compiler costs more than it saves.
      "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xms128m", "-Xmx1g",
      // Kafka survives a crash, but not a write that fails. If that is to an index, it gives the
      // next records the same offsets. If it is while it recovers a segment, it empties that.
      "-XX:+UnlockDiagnosticVMOptions", "-XX:AbortVMOnException=java.",
      "-XX:AbortVMOnExceptionMessage=No space left on device", "-XX:ErrorFile=crash.log",
      "-XX:+ExitOnOutOfMemoryError", "-Djava.net.preferIPv4Stack=true",
      "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-Dorg.slf4j.simpleLogger.showDateTime=true",
      "-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd'T'HH:mm:ss.SSSXXX", "-cp", jars / "*"};
  command.insert(command.end(), arguments);
  return command;
}

constexpr std::string_view postgres_settings = R"(
# Waybill's choices, made once. Change them freely.
shared_buffers = 512MB
max_wal_size = 4GB
jit = off
log_checkpoints = off
)";

constexpr std::string_view kafka_properties = R"(# Written at each start of `waybill up`.
process.roles=broker,controller
node.id={id}
controller.quorum.voters={voters}
controller.listener.names=CONTROLLER
listeners=PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller_port}
advertised.listeners=PLAINTEXT://127.0.0.1:{port}
log.dirs=data
auto.create.topics.enable=false
default.replication.factor={brokers}
min.insync.replicas={in_sync}
offsets.topic.replication.factor={brokers}
offsets.topic.num.partitions=1
transaction.state.log.replication.factor={brokers}
transaction.state.log.min.isr={in_sync}
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=2000
message.max.bytes={message_bytes}
replica.fetch.max.bytes={message_bytes}
log.cleaner.dedupe.buffer.size=8388608
num.network.threads=2
num.io.threads=4
background.threads=2
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=4000
# Three that stop together would each wait for a quorum that has gone.
controlled.shutdown.enable={alone}
)";

}  // namespace

Server postgres_server(const fs::path& folder, Layout& layout, const std::string& password) {
  const fs::path home = folder / "postgres";
  const std::uint16_t port = layout.port("postgres", 15432);
  const std::string data = fmt::format("{}/data", own_folder);
  const Launch either{.enters_folder = false,
                      .account = server_account("postgres"),
                      .stop_signal = SIGINT,      // Postgres's fast shutdown.
                      .orphan_signal = SIGQUIT};  // Its immediate one, which ends the backends too.
  Server server{"postgres", port, either, either};

  server.format.folder = formatting_folder(home);
  server.format.command = {postgres_program("initdb", home),
                           "--pgdata=" + data,
                           fmt::format("--username={}", database_user),
                           fmt::format("--pwfile={}/password", own_folder),
                           "--auth=scram-sha-256",
                           "--encoding=UTF8",
                           "--locale=C",
                           "--lc-ctype=C.UTF-8",
                           "--no-sync",  // The whole folder is synced before it is used.
                           "--no-instructions"};
  if (!fs::exists(home)) {
    write_file(server.format.folder / "password", password, Access::owner_only);
    hand_over(server.format.folder / "password", either.account);
    hand_over(server.format.folder, either.account);
  }

  server.after_format = [made = server.format.folder] {
    fs::remove(made / "password");
    const fs::path settings = made / "data" / "postgresql.conf";
    if (!(std::ofstream(settings, std::ios::app) << postgres_settings << std::flush)) {
      throw std::runtime_error("cannot write " + settings.string());
    }
  };

  server.run.folder = home;
  server.run.command = {postgres_program("postgres", home),
                        "-D",
                        data,
                        "-p",
                        std::to_string(port),
                        "--listen_addresses=127.0.0.1",
                        "--unix_socket_directories="};
  return server;
}

std::vector<Server> kafka_servers(const fs::path& folder, Layout& layout) {
  const int brokers = layout.brokers();
  const auto name_of = [&](int id) { return brokers == 1 ? "kafka" : fmt::format("kafka-{}", id); };
  const auto controller_port = [&](int id) {
    return layout.port(name_of(id) + "-controller", 19092);
  };
  std::string voters;
  for (int id = 1; id <= brokers; ++id) {
    voters += fmt::format("{}{}@127.0.0.1:{}", id > 1 ? "," : "", id, controller_port(id));
  }

  std::vector<Server> servers;
  for (int id = 1; id <= brokers; ++id) {
    const std::string name = name_of(id);
    const fs::path home = folder / name;
    Server server{.name = name,
                  .port = layout.port(name, 9092),
                  .format = {.command = java({"kafka.tools.StorageTool", "format", "-t",
                                              layout.cluster_id(), "-c", "server.properties"}),
                             .folder = formatting_folder(home)},
                  .run = {.command = java({"kafka.Kafka", "server.properties"}),
                          .folder = home,
                          .dies_on_full_disk = true}};
    write_file(
        (fs::exists(home) ? home : server.format.folder) / "server.properties",
        fmt::format(fmt::runtime(kafka_properties), fmt::arg("id", id), fmt::arg("voters", voters),
                    fmt::arg("port", server.port), fmt::arg("controller_port", controller_port(id)),
                    fmt::arg("brokers", brokers), fmt::arg("alone", brokers == 1),
                    fmt::arg("in_sync", brokers / 2 + 1),
                    fmt::arg("message_bytes", 2 * wire::max_shipment_bytes)));
    servers.push_back(std::move(server));
  }
  return servers;
}

Launch mosquitto_launch(const fs::path& broker_folder) {
  return {
      .command = {find_program("mosquitto", {"/usr/sbin"}, "mosquitto"), "-c", broker_config_name},
      .folder = broker_folder,
      .account = server_account("mosquitto")};
}

}  // namespace waybill::cloud
