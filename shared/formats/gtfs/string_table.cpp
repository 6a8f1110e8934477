#include "shared/formats/gtfs/string_table.hpp"

#include <algorithm>

namespace waybill::formats::gtfs {

std::size_t StringTable::slot_of(std::string_view text) const {
  const std::size_t mask = slots_.size() - 1;
  std::size_t slot = std::hash<std::string_view>()(text) & mask;
  while (slots_[slot] != vacant && strings_[slots_[slot]] != text) slot = (slot + 1) & mask;
  return slot;
}

std::optional<std::uint32_t> StringTable::find(std::string_view text) const {
  const std::uint32_t number = slots_[slot_of(text)];
  return number == vacant ? std::nullopt : std::optional(number);
}

std::uint32_t StringTable::add(std::string_view text) {
  const std::size_t slot = slot_of(text);
  if (slots_[slot] != vacant) return slots_[slot];

  auto* const copy = static_cast<char*>(arena_.allocate(std::max<std::size_t>(text.size(), 1), 1));
  text.copy(copy, text.size());
  arena_bytes_ += text.size();
  const auto added = static_cast<std::uint32_t>(strings_.size());
  strings_.emplace_back(copy, text.size());
  slots_[slot] = added;

  if (strings_.size() * 2 > slots_.size()) {
    slots_.assign(slots_.size() * 2, vacant);
    for (std::uint32_t number = 0; number <= added; ++number) {
      slots_[slot_of(strings_[number])] = number;
    }
  }
  return added;
}

std::size_t StringTable::memory_bytes() const {
  return arena_bytes_ + strings_.size() * sizeof(std::string_view) +
         slots_.size() * sizeof(std::uint32_t);
}

}  // namespace waybill::formats::gtfs
