#include "cloud/admin/run.hpp"

#include <pthread.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "cloud/stages/stages.hpp"
#include "shared/model/text.hpp"
#include "shared/net/http_server.hpp"
#include "shared/runtime/log.hpp"

namespace waybill::cloud {
namespace {

constexpr auto longest_stop = std::chrono::seconds(8);

struct RunArguments {
  std::vector<std::string> stages;
  std::string metrics;
};

std::string stage_names() {
  std::string names;
  for (const StageEntry& stage : stage_table()) {
    names += fmt::format("{}{}", names.empty() ? "" : ", ", stage.name);
  }
  return names;
}

std::vector<StageEntry> find_stages(const std::vector<std::string>& names) {
  const auto table = stage_table();
  std::vector<StageEntry> stages;
  for (const std::string& name : names) {
    const auto found = std::ranges::find(table, name, &StageEntry::name);
    if (found == table.end()) {
      throw ConfigError("unknown stage " + quoted(name) + "; the stages are " + stage_names());
    }
    if (std::ranges::count(names, name) > 1) {
      throw ConfigError(name + " is named twice; for more workers, start more processes");
    }
    stages.push_back(*found);
  }
  return stages;
}

std::unique_ptr<net::HttpServer> serve_monitoring(EventLoop& loop, const std::string& where) {
  if (where.empty()) return nullptr;
  const auto address = net::parse_address(where);
  if (!address) throw ConfigError("--metrics: " + address.error().message);
  return std::make_unique<net::HttpServer>(
      loop, net::HttpServerOptions{.address = *address, .max_body_bytes = 0},
      [](const net::HttpRequest& request, const std::shared_ptr<net::HttpReply>& reply) {
        const std::string problems = request.path == "/healthz" ? health_problems() : "";
        reply->send(problems.empty() ? net::monitoring_response(request).value_or(
                                           net::error_response(404, "try /metrics or /healthz"))
                                     : net::error_response(503, trim(problems)));
      });
}

int run(const Settings& settings, const RunArguments& arguments) {
  const std::vector<StageEntry> stages = find_stages(arguments.stages);
  EventLoop loop;
  const auto monitoring = serve_monitoring(loop, arguments.metrics);

  std::stop_source stop;
  std::exception_ptr failure;
  Timer deadline(loop);
  const auto shut_down = [&] {
    if (!stop.request_stop()) return;
    // Every stage is safe to kill, so none need be waited for while a server hangs.
    deadline.after(longest_stop, [&] {
      log::warn("a stage is still waiting for a server; leaving without it");
      std::_Exit(failure ? 1 : 0);
    });
  };
  loop.on_signal(SIGTERM, shut_down);
  loop.on_signal(SIGINT, shut_down);

  std::size_t running = stages.size();
  const auto run_one = [&](const StageEntry& stage) {
    pthread_setname_np(pthread_self(), std::string(stage.name).c_str());
    std::exception_ptr thrown;
    try {
      stage.run(settings, stop.get_token());
    } catch (...) {
      thrown = std::current_exception();
    }
    loop.post([&, thrown] {
      if (thrown && !failure) failure = thrown;
      if (thrown) shut_down();
      if (--running == 0) loop.stop();
    });
  };
  std::vector<std::jthread> threads;
  for (const StageEntry& stage : stages) {
    report_health(stage.name, starting);
    threads.emplace_back(run_one, stage);
  }
  loop.run();
  if (failure) std::rethrow_exception(failure);
  return 0;
}

}  // namespace

void define_run(Command program) {
  const Command command = program.subcommand("run", "Run stages until SIGTERM or Ctrl-C");
  auto& arguments = command.arguments<RunArguments>();
  command.option("stage", arguments.stages, "Any of: " + stage_names()).required();
  command.option("--metrics", arguments.metrics, "Serve /metrics and /healthz on this host:port");
  action_with_settings(command,
                       [&arguments](const Settings& settings) { return run(settings, arguments); });
}

}  // namespace waybill::cloud
