#include "shared/runtime/config.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <set>
#include <sstream>
#include <system_error>

#include "shared/model/json_writer.hpp"
#include "shared/model/text.hpp"
#include "shared/runtime/files.hpp"

namespace waybill {

struct Config::Node {
  enum class Kind { absent, table, array, text, other };

  Kind kind = Kind::absent;
  std::shared_ptr<const std::filesystem::path> file;
  std::size_t line = 0;  ///< Its parent's, if it is absent.
  std::size_t column = 0;
  std::size_t depth = 0;
  std::string key;
  std::string place;     ///< How messages name it: `uplink.interval`.
  std::string spelling;  ///< Of a single value.
  std::vector<std::shared_ptr<Node>> children;
  bool known = false;
  std::set<std::string> asked;  ///< The keys that it was asked for, to suggest in place of a typo.
  std::vector<std::string> other_keys;  ///< Of an absent value: the keys that its table does have.
};

namespace {

using Node = Config::Node;
using Kind = Node::Kind;

constexpr std::size_t max_depth = 32;

[[noreturn]] void fail_too_deep(const std::filesystem::path& file, std::size_t line) {
  throw ConfigError(
      fmt::format("{}:{}: this is nested more than {} deep", file.string(), line, max_depth));
}

/// Where the string that opens at `at` has its last quote, or the end of `toml`.
std::size_t end_of_string(std::string_view toml, std::size_t at) {
  const char quote = toml[at];
  const std::string mark(toml.substr(at, 3) == std::string(3, quote) ? 3 : 1, quote);
  for (at += mark.size(); at < toml.size() && !toml.substr(at).starts_with(mark); ++at) {
    if (quote == '"' && toml[at] == '\\') ++at;
  }
  // Quotes just before the closing three are part of the text.
  return mark.size() == 1 ? at : std::min(toml.find_first_not_of(quote, at), toml.size()) - 1;
}

/// toml++ limits the nesting of values but not the parts of a key, and overflows the stack on many.
void refuse_deep_keys(std::string_view toml, const std::filesystem::path& file) {
  std::size_t dots = 0;
  for (std::size_t at = 0; at < toml.size(); ++at) {
    const char c = toml[at];
    if (c == '"' || c == '\'') at = end_of_string(toml, at);
    if (c == '#') at = std::min(toml.find('\n', at), toml.size()) - 1;
    if (c == '=' || c == ',' || c == '\n') dots = 0;
    if (c == '.' && ++dots > max_depth) {
      fail_too_deep(file, 1 + std::ranges::count(toml.substr(0, at), '\n'));
    }
  }
}

std::string place_below(const std::string& place, std::string_view key) {
  if (place.empty()) return std::string(key);
  return fmt::format("{}{}{}", place, place.ends_with('"') ? ": " : ".", key);
}

std::string spelling_of(const toml::node& value) {
  if (const auto* text = value.as_string()) return text->get();
  if (const auto* number = value.as_integer()) return std::to_string(number->get());
  if (const auto* number = value.as_floating_point()) return fmt::format("{}", number->get());
  std::ostringstream text;
  text << toml::node_view(value);
  return text.str();
}

std::shared_ptr<Node> convert(const toml::node& value, const Node& parent, std::string key,
                              std::string place) {
  auto node = std::make_shared<Node>(Node{.file = parent.file,
                                          .line = value.source().begin.line,
                                          .column = value.source().begin.column,
                                          .depth = parent.depth + 1,
                                          .key = std::move(key),
                                          .place = std::move(place)});
  if (parent.depth > max_depth) fail_too_deep(*node->file, node->line);
  if (const toml::table* table = value.as_table()) {
    node->kind = Kind::table;
    for (const auto& [name, member] : *table) {
      node->children.push_back(
          convert(member, *node, std::string(name), place_below(node->place, name)));
    }
    std::ranges::stable_sort(node->children, {}, [](const auto& child) {
      return std::pair(child->line, child->column);
    });
  } else if (const toml::array* array = value.as_array()) {
    node->kind = Kind::array;
    for (const toml::node& item : *array) {
      const auto name = toml::node_view(item)["name"].value<std::string>();
      node->children.push_back(
          convert(item, *node, node->key, name ? node->place + " " + quoted(*name) : node->place));
    }
  } else {
    node->kind = value.is_string() ? Kind::text : Kind::other;
    node->spelling = spelling_of(value);
  }
  return node;
}

template <class Names>
std::string suggest(std::string_view typed, const Names& names) {
  return did_you_mean(typed, std::vector<std::string_view>(names.begin(), names.end()));
}

}  // namespace

Config Config::load(const std::filesystem::path& file) {
  try {
    return parse(read_file(file), file);
  } catch (const std::system_error& error) {
    throw ConfigError(error.what());
  }
}

Config Config::parse(std::string_view toml, const std::filesystem::path& name) {
  refuse_deep_keys(toml, name);
  try {
    const Node above{.file = std::make_shared<std::filesystem::path>(name)};
    return Config(convert(toml::parse(toml), above, "", ""));
  } catch (const toml::parse_error& error) {
    throw ConfigError(
        fmt::format("{}:{}: {}", name.string(), error.source().begin.line, error.description()));
  }
}

Config Config::operator[](std::string_view key) const {
  if (*this && !is_table())
    fail(is_array() ? "expected one table, not a list" : "expected a table");
  node_->asked.emplace(key);
  std::shared_ptr<Node> found;
  for (const auto& child : node_->children) {
    if (!equal_ignoring_case(child->key, key)) continue;
    if (found) Config(child).fail("is set twice, in different letter case");
    found = child;
  }
  if (!found) {
    found = std::make_shared<Node>(Node{.file = node_->file,
                                        .line = node_->line,
                                        .key = std::string(key),
                                        .place = place_below(node_->place, key)});
    for (const auto& child : node_->children) {
      if (!child->known) found->other_keys.push_back(child->key);
    }
  }
  found->known = true;
  return Config(found);
}

Config::operator bool() const {
  return node_->kind != Kind::absent;
}
bool Config::is_table() const {
  return node_->kind == Kind::table;
}
bool Config::is_array() const {
  return node_->kind == Kind::array;
}
bool Config::is_text() const {
  return node_->kind == Kind::text;
}
const std::string& Config::key() const {
  return node_->key;
}

std::vector<Config> Config::members() const {
  if (*this && !is_table()) fail("expected a table");
  std::vector<Config> members;
  for (const auto& child : node_->children) {
    child->known = true;
    members.push_back(Config(child));
  }
  return members;
}

std::vector<Config> Config::items() const {
  if (*this && !is_array()) return {*this};
  std::vector<Config> items;
  items.reserve(node_->children.size());
  for (const auto& child : node_->children) items.push_back(Config(child));
  return items;
}

std::string Config::text() const {
  if (!*this) {
    for (const std::string& other : node_->other_keys) {
      if (!suggest(other, std::array{std::string_view(key())}).empty()) {
        fail(fmt::format("is required (is {} a misspelling of it?)", quoted(other)));
      }
    }
    fail("is required");
  }
  if (is_table() || is_array()) fail("expected a single value");
  return node_->spelling;
}

std::vector<std::string> Config::texts() const {
  std::vector<std::string> texts;
  for (const Config& item : items()) texts.push_back(item.text());
  return texts;
}

double Config::number() const {
  const auto number = parse_number(text());
  if (!number) fail(quoted(text()) + " is not a number");
  return *number;
}

std::int64_t Config::integer(std::int64_t min, std::int64_t max) const {
  const double value = number();
  if (value != std::floor(value) || std::abs(value) > 9e15 || value < static_cast<double>(min) ||
      value > static_cast<double>(max)) {
    fail(fmt::format("{} is not a whole number from {} to {}", quoted(text()), min, max));
  }
  return static_cast<std::int64_t>(value);
}

bool Config::flag() const {
  const std::string word = lower_case(trim(text()));
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  fail(quoted(text()) + " is neither true nor false");
}

Duration Config::duration() const {
  const auto duration = parse_duration(text());
  if (!duration)
    fail(quoted(text()) + R"( is not a duration such as "500ms", "30s", "5m" or "7d")");
  return *duration;
}

std::uint64_t Config::bytes() const {
  static constexpr std::pair<std::string_view, double> units[] = {
      {"", 1},      {"b", 1},        {"kb", 1e3},     {"mb", 1e6},     {"gb", 1e9},
      {"tb", 1e12}, {"kib", 0x1p10}, {"mib", 0x1p20}, {"gib", 0x1p30}, {"tib", 0x1p40}};
  const std::string size = lower_case(trim(text()));
  const std::size_t split = std::min(size.find_first_not_of("0123456789."), size.size());
  const auto amount = parse_number(size.substr(0, split));
  for (const auto& [name, bytes] : units) {
    if (amount && trim(std::string_view(size).substr(split)) == name && *amount * bytes < 9e15) {
      return static_cast<std::uint64_t>(*amount * bytes);
    }
  }
  fail(quoted(text()) + R"( is not a size such as "512MB" or "2GB")");
}

std::filesystem::path Config::path() const {
  if (text().empty()) fail("is empty");
  return std::filesystem::absolute(node_->file->parent_path() / text());
}

std::optional<std::string> Config::secret(std::string_view key) const {
  const Config file = (*this)[fmt::format("{}_file", key)];
  const Config variable = (*this)[fmt::format("{}_env", key)];
  if (file && variable) variable.fail(fmt::format("cannot stand beside {}", file.key()));
  if (!file && !variable) return std::nullopt;
  std::string secret;
  if (file) {
    try {
      secret = read_file(file.path());
    } catch (const std::system_error& error) {
      file.fail(error.what());
    }
  } else if (const char* value = std::getenv(variable.text().c_str())) {
    secret = value;
  }
  if (trim(secret).empty()) (file ? file : variable).fail("leads to an empty or unset secret");
  return std::string(trim(secret));
}

void Config::fail(std::string_view message) const {
  throw ConfigError(fmt::format("{}:{}: {}{}{}", node_->file->string(),
                                std::max<std::size_t>(node_->line, 1), node_->place,
                                node_->place.empty() ? "" : ": ", message));
}

void Config::reject_unknown_keys() const {
  for (const auto& child : node_->children) {
    if (is_table() && !child->known) {
      Config(child).fail("unknown key" + suggest(child->key, node_->asked));
    }
    Config(child).reject_unknown_keys();
  }
}

std::string toml_string(std::string_view text) {
  std::string json;  // TOML has all of the escapes that our JSON uses.
  JsonWriter(json).value(text);
  return json;
}

}  // namespace waybill
