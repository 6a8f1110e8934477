#include "shared/runtime/command_line.hpp"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <charconv>
#include <csignal>
#include <cstdlib>

#include "shared/model/text.hpp"
#include "shared/runtime/config_error.hpp"

namespace waybill {
namespace {

using Path = std::filesystem::path;

/// Paho would send MQTT to these proxies too, whatever `no_proxy` says, and has no way to turn that
/// off. It does not read the names in capitals, which HttpClient and most other programs do.
void hide_proxies_from_paho() {
  for (const auto& [name, in_capitals] :
       {std::pair{"http_proxy", "HTTP_PROXY"}, std::pair{"https_proxy", "HTTPS_PROXY"}}) {
    if (const char* proxy = std::getenv(name)) {
      setenv(in_capitals, proxy, 1);
      unsetenv(name);
    }
  }
}

// Each `read` stores one argument, or returns what it should have been.

const char* read(const std::string& text, std::string& target) {
  target = text;
  return nullptr;
}

const char* read(const std::string& text, Path& target) {
  target = text;
  return nullptr;
}

const char* read(const std::string& text, std::int64_t& target) {
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, target);
  return error == std::errc() && stop == end ? nullptr : "a whole number";
}

const char* read(const std::string& text, double& target) {
  const auto number = parse_number(text);
  target = number.value_or(0);
  return number ? nullptr : "a number";
}

const char* read(const std::string& text, Duration& target) {
  const auto duration = parse_duration(text);
  target = duration.value_or(Duration());
  return duration ? nullptr : "a duration such as 30s, 5m or 2h";
}

const char* read(const std::string& text, std::optional<Time>& target) {
  target = parse_time(text.size() == 10 ? text + "T00:00:00Z" : text);
  return target ? nullptr : "a time such as 2027-01-01T10:00:00Z, or a date in UTC";
}

template <class T>
const char* read(const std::string& text, std::vector<T>& target) {
  return read(text, target.emplace_back());
}

/// The placeholder and the default that `--help` shows.
using Hint = std::pair<const char*, std::string>;
Hint hint(const std::string& text) {
  return {"TEXT", text};
}
Hint hint(const Path& path) {
  return {"PATH", path.string()};
}
Hint hint(std::int64_t number) {
  return {"N", number > 0 ? std::to_string(number) : ""};
}
Hint hint(double number) {
  return {"NUMBER", number > 0 ? fmt::format("{}", number) : ""};
}
Hint hint(const std::optional<Time>&) {
  return {"TIME", ""};
}
Hint hint(Duration wait) {
  const double seconds = static_cast<double>(wait.count()) / 1000;
  return {"DURATION", seconds > 0 ? fmt::format("{}s", seconds) : ""};
}
template <class T>
Hint hint(const std::vector<T>&) {
  return hint(T());
}

template <class T>
constexpr bool is_list = false;
template <class T>
constexpr bool is_list<std::vector<T>> = true;

}  // namespace

struct Command::Program {
  std::vector<std::shared_ptr<void>> arguments;
  std::map<const CLI::App*, std::function<int()>> actions;
};

Option Option::required() const {
  return Option(option_->required());
}

Option Option::from_environment(const std::string& variable) const {
  return Option(option_->envname(variable));
}

Command Command::subcommand(const std::string& name, const std::string& help) const {
  app_->require_subcommand(0, 1);
  return {*program_, *app_->add_subcommand(name, help)};
}

template <class T>
Option Command::option(const std::string& name, T& target, const std::string& help) const {
  const auto store = [&target, name](const CLI::results_t& texts) {
    if constexpr (is_list<T>) target.clear();
    for (const std::string& text : texts) {
      if (const char* expected = read(text, target)) {
        throw CLI::ValidationError(name, fmt::format("{} is not {}", quoted(text), expected));
      }
    }
    return true;
  };
  const auto [placeholder, preset] = hint(target);
  CLI::Option* option = app_->add_option(name, CLI::callback_t(store), help);
  option->type_name(placeholder)->default_str(preset);
  if constexpr (is_list<T>) {
    // A named list takes one value each time that it is given, so that it swallows no file name.
    option->expected(1, -1)->allow_extra_args(!name.starts_with('-'));
    option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }
  return Option(option);
}

using Text = const std::string&;
template Option Command::option(Text, std::string&, Text) const;
template Option Command::option(Text, Path&, Text) const;
template Option Command::option(Text, std::vector<std::string>&, Text) const;
template Option Command::option(Text, std::vector<Path>&, Text) const;
template Option Command::option(Text, std::int64_t&, Text) const;
template Option Command::option(Text, double&, Text) const;
template Option Command::option(Text, Duration&, Text) const;
template Option Command::option(Text, std::optional<Time>&, Text) const;

void Command::flag(const std::string& name, bool& target, const std::string& help) const {
  app_->add_flag_callback(name, [&target] { target = true; }, help);
}

void Command::action(std::function<int()> run) const {
  program_->actions[app_] = std::move(run);
}

void Command::keep(std::shared_ptr<void> arguments) const {
  program_->arguments.push_back(std::move(arguments));
}

int run_program(const char* name, const char* description, int argc, char** argv,
                void (*define)(Command)) {
  std::signal(SIGPIPE, SIG_IGN);
  hide_proxies_from_paho();
  Command::Program program;
  CLI::App app(description, name);
  app.set_version_flag("--version", fmt::format("{} {}", name, version()));
  try {
    define(Command(program, app));
    app.parse(argc, argv);
    const CLI::App* chosen = &app;
    while (!chosen->get_subcommands().empty()) chosen = chosen->get_subcommands().front();
    if (!program.actions.contains(chosen)) {
      fmt::print(stderr, "{}", app.help());
      return 2;
    }
    return program.actions[chosen]();
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}: {}\n", name, error.what());
    return dynamic_cast<const ConfigError*>(&error) != nullptr ? 2 : 1;
  }
}

const char* version() {
  return WAYBILL_VERSION;
}

}  // namespace waybill
