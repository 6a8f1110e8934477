#include "shared/formats/gtfs/entity_pattern.hpp"

#include <algorithm>

#include "shared/model/text.hpp"

namespace waybill::formats::gtfs {

Result<EntityPattern> EntityPattern::parse(std::string_view pattern) {
  const Error malformed{
      "the entity pattern " + quoted(pattern) +
      " needs {line}, {operator} or {station}, each once at most, with text between them and * for "
      "what does not matter, as in \"*:{operator}:{line}:*\""};
  EntityPattern parsed;
  const auto literal = [&] {
    const std::string_view text = pattern.substr(0, pattern.find_first_of("*{"));
    pattern.remove_prefix(text.size());
    return std::string(text);
  };
  parsed.prefix_ = literal();
  while (!pattern.empty()) {
    const std::size_t last = pattern.front() == '*' ? 0 : pattern.find('}');
    if (last == std::string_view::npos) return malformed;
    const std::string name = lower_case(pattern.substr(0, last + 1));
    pattern.remove_prefix(name.size());

    const auto target = name == "{line}"       ? &Match::line_id
                        : name == "{operator}" ? &Match::operator_id
                        : name == "{station}"  ? &Match::station_id
                                               : nullptr;
    if (target ? std::ranges::count(parsed.gaps_, target, &Gap::target) > 0 : name != "*") {
      return malformed;
    }
    parsed.gaps_.push_back({target, literal()});
    if (parsed.gaps_.back().then.empty() && !pattern.empty()) return malformed;
  }
  if (std::ranges::none_of(parsed.gaps_, [](const Gap& gap) { return gap.target != nullptr; })) {
    return malformed;
  }
  return parsed;
}

std::optional<EntityPattern::Match> EntityPattern::match(std::string_view id) const {
  if (!id.starts_with(prefix_)) return std::nullopt;
  id.remove_prefix(prefix_.size());
  Match found;
  for (const Gap& gap : gaps_) {
    const std::size_t end = gap.then.empty() ? id.size() : id.find(gap.then);
    if (end == std::string_view::npos) return std::nullopt;
    if (gap.target != nullptr) found.*gap.target = id.substr(0, end);
    id.remove_prefix(end + gap.then.size());
  }
  return id.empty() ? std::optional(found) : std::nullopt;
}

}  // namespace waybill::formats::gtfs
