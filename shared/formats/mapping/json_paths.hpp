#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "shared/formats/mapping/value.hpp"
#include "shared/model/result.hpp"

namespace waybill::formats {

/// Paths merged into a tree, so that one pass over an object's fields serves them all.
struct PathNode {
  /// The step that leads here: `key`, `[index]` or `[key=wanted]`.
  std::string key;
  std::optional<std::size_t> index;
  std::optional<Literal> wanted;
  std::string spelling;

  std::vector<std::size_t> slots;  ///< Of the paths that end here.
  std::vector<PathNode> fields;    ///< Sorted for `fields_like`.
  std::vector<PathNode> elements;

  // A sender keeps to one order of keys. These are the fields that came last time: first among
  // this node's, and after this node among its parent's.
  std::size_t likely_first = 0;
  std::size_t likely_next = 0;
};

/// The node's fields that have that key in any letter case.
std::span<PathNode> fields_like(PathNode& node, std::string_view key);

/// Adds a path such as `gps.lat`, `"a.b".c`, `coordinates[0]` or `signals[code=odo].value`.
std::optional<Error> add_path(PathNode& root, std::string_view path, std::size_t slot);

}  // namespace waybill::formats
