#pragma once

#include <optional>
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
  std::vector<PathNode> fields;
  std::vector<PathNode> elements;
};

/// Adds a path such as `gps.lat`, `"a.b".c`, `coordinates[0]` or `signals[code=odo].value`.
std::optional<Error> add_path(PathNode& root, std::string_view path, std::size_t slot);

}  // namespace waybill::formats
