#include "sim/fleet/command.hpp"

#include <csignal>
#include <fstream>
#include <thread>

#include "shared/model/text.hpp"
#include "shared/runtime/config_error.hpp"
#include "shared/runtime/files.hpp"
#include "shared/runtime/system.hpp"
#include "sim/fleet/outlet.hpp"

namespace waybill::sim {
namespace {

using namespace std::chrono_literals;

struct Arguments {
  FleetOptions fleet;
  Duration duration{0};
  std::optional<Time> start;
  bool fast = false;
  bool print = false;
  std::vector<std::filesystem::path> gateways;
  std::vector<std::string> urls;
  std::filesystem::path truth;
  std::filesystem::path fences;
};

volatile std::sig_atomic_t interrupted = 0;

bool pause(Duration wait) {
  std::this_thread::sleep_for(wait);
  return interrupted == 0;
}

void check(const Arguments& arguments) {
  const FleetOptions& fleet = arguments.fleet;
  if (fleet.vehicles < 1 || fleet.vehicles > 100'000) {
    throw ConfigError("--vehicles must be from 1 to 100000");
  }
  for (const double share : {fleet.duplicates, fleet.disorder, fleet.broken}) {
    if (share < 0 || share > 1) throw ConfigError("the share of a fault must be from 0 to 1");
  }
  if (!is_plain_name(fleet.prefix + "X")) {
    throw ConfigError("--prefix takes letters, digits, dots, underscores and hyphens");
  }
  if (arguments.fast && arguments.duration == 0s) throw ConfigError("--fast needs --duration");
  if (arguments.print && !(arguments.gateways.empty() && arguments.urls.empty())) {
    throw ConfigError("--print cannot stand beside --gateway or --post");
  }
}

void drive(const Arguments& arguments, Fleet& fleet, Outlet& outlet) {
  // A fast run lies in the past, since a reading from the future is a dead letter.
  const Time start = std::chrono::floor<std::chrono::seconds>(
      arguments.start.value_or(wall_clock() - (arguments.fast ? arguments.duration : -1s)));
  const Duration began = boot_clock() + 1s - Duration(unix_ms(wall_clock()) % 1'000);
  for (Duration driven = 0s; arguments.duration == 0s || driven < arguments.duration;
       driven += 1s) {
    if (!pause(arguments.fast ? 0s : began + driven - boot_clock())) break;
    outlet.add(fleet.advance(start + driven));
    if (!arguments.fast) outlet.flush();
  }
  outlet.add(fleet.finish());
  outlet.flush();
  if (interrupted == 0) outlet.drain();
}

int run(const Arguments& arguments) {
  check(arguments);
  if (!arguments.fences.empty()) write_file(arguments.fences, area_geojson());
  if (!arguments.print && arguments.gateways.empty() && arguments.urls.empty()) {
    if (!arguments.fences.empty()) return 0;
    throw ConfigError("say where the payloads go: --gateway, --post or --print");
  }
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int) { interrupted = 1; });

  std::ofstream truth;
  std::function<void(std::string_view)> write_truth;
  if (!arguments.truth.empty()) {
    truth.open(arguments.truth);
    write_truth = [&](std::string_view lines) {
      if (!(truth << lines << std::flush)) {
        throw std::runtime_error("cannot write " + arguments.truth.string());
      }
    };
  }
  Fleet fleet(arguments.fleet, write_truth);
  Outlet outlet(arguments.gateways, arguments.urls, [] { return pause(100ms); });
  drive(arguments, fleet, outlet);
  return 0;
}

}  // namespace

void define_fleet(Command program) {
  const Command command =
      program.subcommand("fleet", "Drive a seeded fleet that feeds real agents");
  auto& arguments = command.arguments<Arguments>();
  FleetOptions& fleet = arguments.fleet;
  command.option("--gateway", arguments.gateways,
                 "An enrolled gateway's folder, to run an agent on");
  command.option("--post", arguments.urls, "The URL of a running agent with a source per maker");
  command.flag("--print", arguments.print, "Print the payloads as JSON Lines");
  command.option("--vehicles", fleet.vehicles, "How many vehicles");
  command.option("--seed", fleet.seed, "The same seed gives the same drives");
  command.option("--maker", fleet.makers, "Use this maker only: ford, toyota or bmw");
  command.option("--prefix", fleet.prefix, "Text to put before each vehicle's id");
  command.option("--duration", arguments.duration,
                 "How long to drive; until stopped, if not given");
  command.option("--start", arguments.start, "The time of the first reading");
  command.flag("--fast", arguments.fast, "Go as fast as possible, through a span that ends now");
  command.option("--duplicates", fleet.duplicates, "The share of payloads sent twice, from 0 to 1");
  command.option("--disorder", fleet.disorder, "The share sent up to 20 s late");
  command.option("--broken", fleet.broken, "The share also sent cut short");
  command.option("--truth", arguments.truth, "Write what really happened here, as JSON Lines");
  command.option("--fences", arguments.fences, "Write the fleet's area here, as GeoJSON");
  command.action([&arguments] { return run(arguments); });
}

}  // namespace waybill::sim
