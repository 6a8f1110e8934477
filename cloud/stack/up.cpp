#include "cloud/stack/up.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "cloud/enrolment/broker.hpp"
#include "cloud/stack/stack.hpp"
#include "cloud/stack/supervisor.hpp"
#include "cloud/storage/kafka.hpp"
#include "cloud/storage/postgres.hpp"
#include "shared/model/text.hpp"
#include "shared/net/http_client.hpp"
#include "shared/runtime/log.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::cloud {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

namespace {

using Role = Supervisor::Role;

struct UpArguments {
  fs::path folder;
  std::string ports;
  std::string public_host = "127.0.0.1";
  std::string brokers;
};

void check(const UpArguments& arguments) {
  if (arguments.folder.empty()) throw ConfigError("--dir is empty");
  if (!arguments.ports.empty() && arguments.ports != "auto") {
    throw ConfigError(
        fmt::format("--ports can only be auto, not {}", waybill::quoted(arguments.ports)));
  }
  if (!arguments.brokers.empty() && arguments.brokers != "1" && arguments.brokers != "3") {
    throw ConfigError(
        fmt::format("--brokers is 1 or 3, not {}", waybill::quoted(arguments.brokers)));
  }
  if (!is_host(arguments.public_host)) {
    throw ConfigError(fmt::format(
        "--public-host is the name or IP address by which gateways reach this machine, not {}",
        waybill::quoted(arguments.public_host)));
  }
}

/// The folder, for this process alone. Its `env` exists only while the stack is ready.
class Claim {
 public:
  explicit Claim(fs::path folder)
      : folder_(std::move(folder)), lock_(open_file(folder_, O_RDONLY | O_DIRECTORY)) {
    if (flock(lock_.get(), LOCK_EX | LOCK_NB) < 0) {
      throw std::runtime_error(
          fmt::format("another `waybill up` is running in {}", folder_.string()));
    }
    struct stat made{};
    if (stat((folder_ / "layout.toml").c_str(), &made) == 0 && made.st_uid != geteuid()) {
      throw ConfigError(
          fmt::format("{} belongs to the user with id {}: run `waybill up` as that user",
                      folder_.string(), made.st_uid));
    }
  }

  void withdraw() const { unlink((folder_ / "env").c_str()); }

  /// Some readers of `env` take a value literally and others are shells, so no value may need
  /// quotes. If the folder's path would, our descriptor stands in for it.
  void announce(const Stack& stack) const {
    const bool is_plain = std::ranges::all_of(folder_.string(), [](unsigned char c) {
      return c > 127 || std::isalnum(c) ||
             std::string_view("/._-+@,=").find(c) != std::string::npos;
    });
    const fs::path folder =
        is_plain ? folder_ : fs::path(fmt::format("/proc/{}/fd/{}", getpid(), lock_.get()));
    write_file(folder_ / "env", environment_text(stack, folder / stack.config_file.filename()),
               Access::owner_only);
  }

 private:
  fs::path folder_;
  Descriptor lock_;
};

/// Mosquitto needs a descriptor for each gateway, and the usual soft limit is 1,024.
void raise_descriptor_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) < 0) return;
  limit.rlim_cur = std::min<rlim_t>(limit.rlim_max, 1 << 20);
  setrlimit(RLIMIT_NOFILE, &limit);
}

bool has_database(const Stack& stack) try {
  if (!is_listening(stack.postgres.port)) return false;
  pg::Connection db(stack.maintenance_url);
  if (db.execute("SELECT FROM pg_database WHERE datname = $1", {database_name}).empty()) {
    db.script(fmt::format("CREATE DATABASE {}", database_name));
  }
  return true;
} catch (const pg::Error& error) {
  log::debug("waiting for Postgres: {}", error.what());
  return false;
}

bool has_all_brokers(const Stack& stack) try {
  return std::ranges::all_of(stack.kafka, is_listening, &Server::port) &&
         kafka::Admin(stack.settings.kafka, 1s).describe().brokers >= std::ssize(stack.kafka);
} catch (const kafka::Error& error) {
  log::debug("waiting for Kafka: {}", error.what());
  return false;
}

/// A server that comes back from a power cut with half of its first files never starts again.
void put_in_place(const Server& server) {
  for (const auto& entry : fs::recursive_directory_iterator(server.format.folder)) {
    make_durable(entry.path());
  }
  make_durable(server.format.folder);
  fs::rename(server.format.folder, server.run.folder);
  make_durable(server.run.folder.parent_path());
}

void start_servers(Supervisor& supervisor, const Stack& stack) {
  std::vector<Server> servers{stack.postgres};
  servers.insert(servers.end(), stack.kafka.begin(), stack.kafka.end());
  for (const Server& server : servers) {
    if (!fs::exists(server.run.folder)) {
      supervisor.start(server.name + "-format", Role::task, server.format);
    }
  }
  for (const Server& server : servers) {
    if (!fs::exists(server.run.folder)) {
      supervisor.finish(server.name + "-format");
      server.after_format();
      put_in_place(server);
    }
    supervisor.start(server.name, Role::server, server.run);
  }
  supervisor.await(stack.postgres.name, [&] { return has_database(stack); });
  supervisor.await(stack.kafka.front().name, [&] { return has_all_brokers(stack); });
}

Launch own_command(const Stack& stack, std::vector<std::string> words) {
  words.insert(words.begin(), program_path());
  words.insert(words.end(), {"--config", stack.config_file});
  return {.command = std::move(words), .folder = stack.folder};
}

void start_stages(Supervisor& supervisor, const Stack& stack) {
  for (const auto& [stage, port] : stack.metrics_ports) {
    supervisor.start(stage, Role::stage,
                     own_command(stack, {"run", stage, "--metrics", std::to_string(port)}));
  }
  // A stage that runs, but is held up by something outside, must not keep the others from use.
  const Duration patience_ends = boot_clock() + 60s;
  net::HttpClient client;
  for (const auto& entry : stack.metrics_ports) {
    supervisor.await(entry.first, [&] {
      const auto answer = client.send(
          {.url = fmt::format("http://127.0.0.1:{}/healthz", entry.second), .timeout = 2s});
      if (!answer || answer->status == 200) return static_cast<bool>(answer);
      if (boot_clock() < patience_ends) return false;
      log::warn("{} is not healthy: {}", entry.first, trim(answer->body));
      return true;
    });
  }
}

int run_up(const UpArguments& arguments) {
  check(arguments);
  const Duration began = boot_clock();
  make_private_folder(arguments.folder);
  const fs::path folder = fs::canonical(arguments.folder);
  const Claim claim(folder);
  Layout layout(
      folder, arguments.ports == "auto",
      arguments.brokers.empty() ? std::nullopt : std::optional(std::stoi(arguments.brokers)));
  claim.withdraw();
  raise_descriptor_limit();
  Supervisor supervisor(folder);
  const Stack stack = plan_stack(folder, layout, arguments.public_host);

  try {
    log::info("starting Postgres and Kafka in {}", folder.string());
    start_servers(supervisor, stack);
    supervisor.start("setup", Role::task, own_command(stack, {"setup"}));
    supervisor.finish("setup");

    log::info("starting Mosquitto and the stages");
    supervisor.start("mosquitto", Role::server, stack.mosquitto);
    supervisor.await("mosquitto", [&] { return is_listening(stack.mosquitto_port); });
    start_stages(supervisor, stack);

    claim.announce(stack);
    log::info(
        "ready in {:.1f} s: gateways connect to {}, the dashboard is at {}, and its token is in {}",
        std::chrono::duration<double>(boot_clock() - began).count(), stack.settings.mqtt.public_url,
        dashboard_url(stack), (folder / "env").string());
    supervisor.watch();
  } catch (const StopRequested&) {
    log::info("stopping");
    claim.withdraw();
  }
  return 0;
}

}  // namespace

void define_up(Command program) {
  const Command up = program.subcommand(
      "up", "Run the whole cloud side, with a private Mosquitto, Kafka and Postgres");
  auto& arguments = up.arguments<UpArguments>();
  up.option("--dir", arguments.folder, "The folder for data, settings and logs").required();
  up.option("--ports", arguments.ports, "auto: pick free ports once, and keep them for the folder");
  up.option("--public-host", arguments.public_host,
            "The name or address by which gateways reach this machine; opens the broker to them");
  up.option("--brokers", arguments.brokers, "How many Kafka brokers a new folder gets: 1 or 3");
  up.action([&arguments] { return run_up(arguments); });
}

}  // namespace waybill::cloud
