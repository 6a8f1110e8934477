#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "shared/model/time.hpp"

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace waybill {

class Option {
 public:
  explicit Option(CLI::Option* option) : option_(option) {}
  Option required() const;
  /// The environment variable that stands in when the option is not given.
  Option from_environment(const std::string& variable) const;

 private:
  CLI::Option* option_;
};

/// A handle on a command or subcommand, valid during `run_program`.
///
///     Command audit = program.subcommand("audit", "Check that every record is accounted for");
///     auto& arguments = audit.arguments<AuditArguments>();
///     audit.flag("--json", arguments.json, "Print JSON");
///     audit.action([&arguments] { return run_audit(arguments); });
class Command {
 public:
  struct Program;
  Command(Program& program, CLI::App& app) : program_(&program), app_(&app) {}

  Command subcommand(const std::string& name, const std::string& help) const;

  /// A new `T` that lives as long as the program, for options to fill.
  template <class T>
  T& arguments() const {
    auto made = std::make_shared<T>();
    keep(made);
    return *made;
  }

  /// A name with no dashes is positional. What `target` holds beforehand is the default.
  /// `T` is std::string, std::filesystem::path, a vector of either, std::int64_t, double, Duration
  /// or std::optional<Time>.
  template <class T>
  Option option(const std::string& name, T& target, const std::string& help) const;
  void flag(const std::string& name, bool& target, const std::string& help) const;

  /// What the command does. It returns the exit status.
  void action(std::function<int()> run) const;

 private:
  void keep(std::shared_ptr<void> arguments) const;

  Program* program_;
  CLI::App* app_;
};

/// Parses the arguments and runs the chosen action. Adds `--help` and `--version`, ignores SIGPIPE,
/// and turns an exception into a message and an exit status.
int run_program(const char* name, const char* description, int argc, char** argv,
                void (*define)(Command));

const char* version();

}  // namespace waybill
