#pragma once

#include <memory>
#include <vector>

#include "cloud/geofences/area.hpp"
#include "shared/model/time.hpp"

namespace waybill::cloud {

/// One shape of a geofence, and when it was in force.
struct Fence {
  Fence(std::int64_t shape_id, const Geofence& geofence, Time set, Time removed = Time::max());

  bool is_set_at(Time time) const { return set_at <= time && time < removed_at; }

  std::int64_t id;
  Time set_at;
  Time removed_at;
  Area area;
  std::optional<double> speed_limit_kph;
  std::string vehicles;
  std::string name;
};

/// Every shape that any geofence has had, indexed by place. The index is a stack of grids, from
/// 360 m cells up, and each shape is in the finest one where it covers few cells. So a look-up is
/// one hash probe for each size of fence in use, however many fences there are.
class FenceMap {
 public:
  explicit FenceMap(std::vector<Fence> fences = {});

  const std::vector<Fence>& all() const { return fences_; }  ///< By id.
  const Fence* find(std::int64_t id) const;
  /// Fills `found` with those that hold the position and apply to that vehicle at that time, by id.
  void find_around(Position position, std::string_view vehicle_id, Time time,
                   std::vector<const Fence*>& found) const;

 private:
  struct Grids;

  std::vector<Fence> fences_;
  std::shared_ptr<const Grids> grids_;
};

}  // namespace waybill::cloud
