#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shared/model/result.hpp"

namespace waybill::formats::gtfs {

/// Reads ids out of an entity's id: `*:{operator}:{line}:*` finds CXX and L019 in
/// `2014-11-30:CXX:L019:7062`. A placeholder or `*` ends where the text after it is first found.
class EntityPattern {
 public:
  struct Match {
    std::string_view operator_id, line_id, station_id;
  };

  static Result<EntityPattern> parse(std::string_view pattern);

  /// Its views point into `id`.
  std::optional<Match> match(std::string_view id) const;

 private:
  struct Gap {
    std::string_view Match::* target;  ///< Null for `*`.
    std::string then;
  };

  std::string prefix_;
  std::vector<Gap> gaps_;
};

}  // namespace waybill::formats::gtfs
