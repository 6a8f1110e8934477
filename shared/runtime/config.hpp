#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shared/model/time.hpp"
#include "shared/runtime/config_error.hpp"

namespace waybill {

/// A value or table of a TOML file, or the absence of one. Cheap to copy; it keeps its file alive.
///
///     const Config uplink = file["uplink"];
///     interval = uplink["interval"].duration_or(1s);
///     file.reject_unknown_keys();
///
/// Keys match in any letter case, and numbers and booleans may be written as strings. Every
/// mistake throws ConfigError, with the file, the line and the key.
class Config {
 public:
  static Config load(const std::filesystem::path& file);
  /// `name` stands in messages, and relative paths start from its folder.
  static Config parse(std::string_view toml, const std::filesystem::path& name);

  /// A member of this table. It is absent if this is. Asking makes the key a known one.
  Config operator[](std::string_view key) const;
  explicit operator bool() const;  ///< Whether it is present.
  bool is_table() const;
  bool is_array() const;
  bool is_text() const;

  /// Its key, as the user spelled it.
  const std::string& key() const;
  /// A table's members, in the file's order. All of them become known keys.
  std::vector<Config> members() const;
  /// An array's elements. Anything else counts as an array of itself, and absence as empty.
  std::vector<Config> items() const;

  // These require the value.
  std::string text() const;                ///< A number or a boolean gives its spelling.
  std::vector<std::string> texts() const;  ///< Of `items()`.
  double number() const;
  std::int64_t integer(std::int64_t min, std::int64_t max) const;
  bool flag() const;
  Duration duration() const;           ///< `"30s"`, `"5m"`, or a number of seconds.
  std::uint64_t bytes() const;         ///< `"512MB"`, `"2GiB"`, or a number of bytes.
  std::filesystem::path path() const;  ///< Relative to the file's folder.

  std::string text_or(std::string_view fallback) const {
    return *this ? text() : std::string(fallback);
  }
  double number_or(double fallback) const { return *this ? number() : fallback; }
  bool flag_or(bool fallback) const { return *this ? flag() : fallback; }
  Duration duration_or(Duration fallback) const { return *this ? duration() : fallback; }
  std::filesystem::path path_or(const std::filesystem::path& fallback) const {
    return *this ? path() : fallback;
  }

  /// The secret that this table's `<key>_file` or `<key>_env` leads to, less surrounding spaces.
  std::optional<std::string> secret(std::string_view key) const;

  /// Throws `<file>:<line>: <key>: <message>`.
  [[noreturn]] void fail(std::string_view message) const;

  /// Fails at the first key, here or below, that nothing has asked for. Call it last.
  void reject_unknown_keys() const;

  struct Node;

 private:
  explicit Config(std::shared_ptr<Node> node) : node_(std::move(node)) {}

  std::shared_ptr<Node> node_;
};

/// `text` as a TOML string, quotes included, for the files that we write.
std::string toml_string(std::string_view text);

}  // namespace waybill
