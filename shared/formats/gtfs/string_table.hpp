#pragma once

#include <cstdint>
#include <deque>
#include <memory_resource>
#include <optional>
#include <string_view>
#include <vector>

namespace waybill::formats::gtfs {

/// Keeps each distinct string once, and numbers them from zero. It takes about half the memory of a
/// hash map, which tells at a million trips.
class StringTable {
 public:
  /// The string's number, which is `size()` before the call if it is new.
  std::uint32_t add(std::string_view text);
  std::optional<std::uint32_t> find(std::string_view text) const;
  std::string_view operator[](std::uint32_t number) const { return strings_[number]; }

  std::size_t size() const { return strings_.size(); }
  std::size_t memory_bytes() const;

 private:
  static constexpr std::uint32_t vacant = UINT32_MAX;

  /// The slot that holds `text`, or the vacant one where it belongs.
  std::size_t slot_of(std::string_view text) const;

  std::pmr::monotonic_buffer_resource arena_;
  std::size_t arena_bytes_ = 0;
  std::deque<std::string_view> strings_;
  std::vector<std::uint32_t> slots_ = std::vector<std::uint32_t>(16, vacant);
};

}  // namespace waybill::formats::gtfs
