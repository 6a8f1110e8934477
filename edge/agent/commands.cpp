#include "edge/agent/commands.hpp"

#include <fmt/core.h>

#include "edge/agent/agent.hpp"
#include "edge/agent/settings.hpp"
#include "edge/agent/unix_sockets.hpp"

namespace waybill::edge {
namespace {

struct Arguments {
  std::filesystem::path config;
  bool once = false;
  bool json = false;
};

Arguments& with_config(const Command& command) {
  auto& arguments = command.arguments<Arguments>();
  command.option("--config", arguments.config, "The gateway's edge.toml").required();
  return arguments;
}

int check(const Arguments& arguments) {
  const Settings settings = load_settings(arguments.config);
  fmt::print("{} is valid: gateway {}, broker {}\n", arguments.config.string(), settings.gateway,
             settings.broker.url);
  for (const SourcePlan& plan : settings.sources) {
    fmt::print("  source {}: {} by {}\n", plan.settings.name, plan.settings.format.format,
               plan.transport);
  }
  if (settings.sources.empty()) fmt::print("  It has no [[source]] yet.\n");
  return 0;
}

int status(const Arguments& arguments) {
  const auto answer = ask_status(buffer_path(Config::load(arguments.config), arguments.config));
  if (!answer || answer->empty()) {
    throw std::runtime_error("no agent is running on " + arguments.config.string());
  }
  // One line of JSON, and then the same for people.
  const std::size_t text_at = answer->find('\n') + 1;
  fmt::print("{}", arguments.json ? answer->substr(0, text_at) : answer->substr(text_at));
  return 0;
}

}  // namespace

void define_agent_commands(Command program) {
  const Command run = program.subcommand("run", "Take data in, keep it on disk and ship it");
  Arguments& to_run = with_config(run);
  run.flag("--once", to_run.once, "Exit when every file is read and everything has a receipt");
  run.action([&to_run] {
    return run_agent(to_run.config, to_run.once ? Until::delivered : Until::stopped);
  });

  const Command checking = program.subcommand("check", "Validate the configuration");
  checking.action([&arguments = with_config(checking)] { return check(arguments); });

  const Command asking = program.subcommand("status", "Ask the agent for its backlog and link");
  Arguments& to_ask = with_config(asking);
  asking.flag("--json", to_ask.json, "Print JSON");
  asking.action([&to_ask] { return status(to_ask); });
}

}  // namespace waybill::edge
