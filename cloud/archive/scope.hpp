#pragma once

#include <optional>
#include <string>

#include "cloud/storage/topics.hpp"
#include "shared/runtime/command_line.hpp"

namespace waybill::cloud {

/// What a command is narrowed to. Times are of arrival at the bridge.
struct Scope {
  std::optional<Time> from;
  std::optional<Time> to;     ///< Not included.
  std::string gateway = "*";  ///< A glob.
  std::string source = "*";   ///< A glob.

  bool covers(const Provenance& provenance) const;
  bool covers_source(std::string_view name) const;

  /// Throws ConfigError if the times are the wrong way round.
  void check() const;
};

/// `--from` and `--to`.
void add_time_options(Command command, Scope& scope);
/// `--gateway` and `--source`.
void add_sender_options(Command command, Scope& scope);

}  // namespace waybill::cloud
