#include "cloud/geofences/fence_map.hpp"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <map>

#include "shared/model/text.hpp"

namespace waybill::cloud {
namespace {

// A cell is 2 to the power of its grid's shift steps wide.
constexpr int finest_shift = 15;
constexpr int shift_between_grids = 3;
constexpr std::int64_t max_cells_per_box = 100;

std::int64_t cell_key(std::int64_t row, std::int64_t column) {
  return row * (std::int64_t{1} << 32) + column;
}

int shift_for(const Box& box) {
  for (int shift = finest_shift;; shift += shift_between_grids) {
    const std::int64_t rows = (box.north >> shift) - (box.south >> shift) + 1;
    const std::int64_t columns = (box.east >> shift) - (box.west >> shift) + 1;
    if (rows * columns <= max_cells_per_box) return shift;
  }
}

}  // namespace

struct FenceMap::Grids {
  struct Entry {
    Box box;
    std::size_t fence;
  };
  using Cells = boost::unordered_flat_map<std::int64_t, std::vector<Entry>>;

  std::map<int, Cells> by_shift;
  boost::unordered_flat_map<std::int64_t, std::size_t> by_id;
};

Fence::Fence(std::int64_t shape_id, const Geofence& geofence, Time set, Time removed)
    : id(shape_id),
      set_at(set),
      removed_at(removed),
      area(geofence),
      speed_limit_kph(geofence.speed_limit_kph),
      vehicles(geofence.vehicles),
      name(geofence.name) {}

FenceMap::FenceMap(std::vector<Fence> fences) : fences_(std::move(fences)) {
  const auto by_id = [](const Fence& a, const Fence& b) { return a.id < b.id; };
  std::sort(fences_.begin(), fences_.end(), by_id);
  auto grids = std::make_shared<Grids>();
  for (std::size_t fence = 0; fence < fences_.size(); ++fence) {
    grids->by_id[fences_[fence].id] = fence;
    for (const Box& box : fences_[fence].area.boxes()) {
      const int shift = shift_for(box);
      Grids::Cells& cells = grids->by_shift[shift];
      for (std::int64_t row = box.south >> shift; row <= box.north >> shift; ++row) {
        for (std::int64_t column = box.west >> shift; column <= box.east >> shift; ++column) {
          cells[cell_key(row, column)].push_back({box, fence});
        }
      }
    }
  }
  grids_ = std::move(grids);
}

const Fence* FenceMap::find(std::int64_t id) const {
  const auto found = grids_->by_id.find(id);
  return found != grids_->by_id.end() ? &fences_[found->second] : nullptr;
}

void FenceMap::find_around(Position position, std::string_view vehicle_id, Time time,
                           std::vector<const Fence*>& found) const {
  found.clear();
  for (const auto& [shift, cells] : grids_->by_shift) {
    const auto cell = cells.find(
        cell_key(std::int64_t{position.north} >> shift, std::int64_t{position.east} >> shift));
    if (cell == cells.end()) continue;
    for (const Grids::Entry& entry : cell->second) {
      if (!entry.box.contains(position)) continue;
      const Fence& fence = fences_[entry.fence];
      if (!fence.is_set_at(time) || !fence.area.contains(position)) continue;
      if (fence.vehicles != std::string_view("*") && !matches_glob(fence.vehicles, vehicle_id))
        continue;
      if (found.empty() || found.back() < &fence) {
        found.push_back(&fence);
      } else if (const auto place = std::lower_bound(found.begin(), found.end(), &fence);
                 *place != &fence) {
        found.insert(place, &fence);
      }
    }
  }
}

}  // namespace waybill::cloud
