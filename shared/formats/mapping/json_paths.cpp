#include "shared/formats/mapping/json_paths.hpp"

#include <algorithm>
#include <charconv>

#include "shared/formats/mapping/json_splitter.hpp"
#include "shared/model/text.hpp"

namespace waybill::formats {
namespace {

constexpr auto npos = std::string_view::npos;

std::string_view unquoted(std::string_view text) {
  text = trim(text);
  const bool in_quotes = text.size() >= 2 && text.front() == text.back() &&
                         (text.front() == '"' || text.front() == '\'');
  return in_quotes ? text.substr(1, text.size() - 2) : text;
}

/// Takes the first step off `path`, which is not empty.
std::optional<PathNode> take_step(std::string_view& path) {
  PathNode step;
  const char closer = path.front() == '[' ? ']' : path.front() == '"' ? '"' : '\0';
  const std::size_t end = closer != '\0' ? path.find(closer, 1) : path.find_first_of(".[");
  if (end == 0 || (closer != '\0' && end == npos)) return std::nullopt;
  const std::string_view inside = closer != '\0' ? path.substr(1, end - 1) : path.substr(0, end);
  path.remove_prefix(closer != '\0' ? end + 1 : inside.size());
  step.spelling = inside;

  if (closer != ']') {
    step.key = inside;
  } else if (const std::size_t equals = inside.find('='); equals != npos) {
    step.key = unquoted(inside.substr(0, equals));
    step.wanted = Literal(std::string(unquoted(inside.substr(equals + 1))));
  } else {
    const std::string& digits = step.spelling;
    const char* last = digits.data() + digits.size();
    const auto [stop, error] = std::from_chars(digits.data(), last, step.index.emplace());
    if (error != std::errc() || stop != last) return std::nullopt;
  }
  return step;
}

/// An order that is quick to search, in which keys that differ only in letter case are equal.
constexpr auto key_before = [](std::string_view a, std::string_view b) {
  if (a.size() != b.size()) return a.size() < b.size();
  return std::ranges::lexicographical_compare(
      a, b, [](char x, char y) { return lower_letter(x) < lower_letter(y); });
};

}  // namespace

std::span<PathNode> fields_like(PathNode& node, std::string_view key) {
  return std::ranges::equal_range(node.fields, key, key_before, &PathNode::key);
}

std::optional<Error> add_path(PathNode& root, std::string_view path, std::size_t slot) {
  PathNode* node = &root;
  std::size_t depth = 0;
  for (std::string_view rest = path; !rest.empty(); ++depth) {
    if (depth > 0 && rest.size() > 1 && rest.front() == '.') rest.remove_prefix(1);
    std::optional<PathNode> step = take_step(rest);
    if (!step || depth == max_json_depth) {
      return Error{quoted(path) + R"( is not a path such as gps.lat, points[0], )"
                                  R"(signals[code=odo].value or '"key.with.dots"')"};
    }
    auto& siblings = step->index || step->wanted ? node->elements : node->fields;
    const auto alike = std::ranges::equal_range(siblings, step->key, key_before, &PathNode::key);
    const auto same = std::ranges::find(alike, step->spelling, &PathNode::spelling);
    node = same != alike.end() ? &*same : &*siblings.insert(same, std::move(*step));
  }
  node->slots.push_back(slot);
  return std::nullopt;
}

}  // namespace waybill::formats
