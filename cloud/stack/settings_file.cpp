#include "cloud/stack/settings_file.hpp"

#include <algorithm>
#include <sstream>
#include <vector>

#include "shared/model/byte_order_mark.hpp"
#include "shared/model/text.hpp"
#include "shared/runtime/config.hpp"
#include "shared/runtime/log.hpp"

namespace waybill::cloud {
namespace {

constexpr std::string_view mark = "# set by waybill up";

bool opens_table(std::string_view line, std::string_view table) {
  line = without_byte_order_mark(line);
  line = trim(line.substr(0, line.find('#')));
  return line.starts_with('[') && line.ends_with(']') &&
         equal_ignoring_case(trim(line.substr(1, line.size() - 2)), table);
}

bool is_marked(std::string_view line, std::string_view key) {
  return trim(line).ends_with(mark) && trim(line.substr(0, line.find('='))) == key;
}

}  // namespace

std::string with_settings(std::string_view toml, std::span<const ManagedSetting> settings) {
  const Config present = Config::parse(toml, "waybill.toml");
  std::vector<std::string> lines;
  std::istringstream input{std::string(toml)};
  for (std::string line; std::getline(input, line);) lines.push_back(line);

  for (const auto& [table, key, value] : settings) {
    const std::string wanted = fmt::format("{} = {}  {}", key, value, mark);
    const auto header =
        std::ranges::find_if(lines, [&](const auto& line) { return opens_table(line, table); });
    const bool is_set =
        present[table][key] ||
        // A secret may come from the environment in place of our file.
        (key.ends_with("_file") && present[table][key.substr(0, key.size() - 5) + "_env"]);
    if (header == lines.end()) {
      if (!is_set) lines.insert(lines.end(), {"", "[" + table + "]", wanted});
      continue;
    }
    const auto end = std::find_if(header + 1, lines.end(),
                                  [](const auto& line) { return trim(line).starts_with('['); });
    const auto ours =
        std::find_if(header + 1, end, [&](const auto& line) { return is_marked(line, key); });
    if (ours != end) {
      if (trim(*ours) == wanted) continue;
      log::warn(
          "waybill.toml: {}.{} is now {}; to keep a value of your own, remove the line's mark",
          table, key, value);
      *ours = wanted;
    } else if (!is_set) {
      lines.insert(std::find_if(header + 1, end,
                                [](const auto& line) { return !trim(line).ends_with(mark); }),
                   wanted);
    }
  }

  std::string text;
  for (const std::string& line : lines) text.append(line).push_back('\n');
  try {
    Config::parse(text, "waybill.toml");
  } catch (const ConfigError& error) {
    throw ConfigError(fmt::format(
        "cannot add to waybill.toml: write its tables with plain headers, such as [kafka] ({})",
        error.what()));
  }
  return text;
}

}  // namespace waybill::cloud
