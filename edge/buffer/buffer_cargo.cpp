// The buffer as the uplink sees it: what to ship next, and what a receipt settles.
#include <algorithm>

#include "edge/buffer/buffer.hpp"
#include "edge/buffer/packing.hpp"

namespace waybill::edge {
namespace {

/// These keep a shipment's envelope, and the work of loading it, bounded.
constexpr std::size_t max_manifest_runs = 4'000;
constexpr std::size_t max_cargo_parcels = 4'000;

/// A parcel of a reading or two is nearly all framing, which merging does away with.
std::uint64_t bytes_once_merged(const Label& label) {
  return std::max(label.weight, label.bytes) < 1'024 ? label.bytes / 16 : label.bytes;
}

}  // namespace

Cargo Buffer::cargo(std::uint64_t budget) {
  learn_offset();
  Cargo cargo;
  const auto failure = guarded([&] {
    std::vector<Label> labels;
    std::uint64_t spent = 0;
    scan(0, [&](const Label& label) {
      spent += bytes_once_merged(label);
      const bool fits = labels.empty() ? budget > 0 : spent <= budget;
      cargo.more = !fits || labels.size() == max_cargo_parcels;
      if (cargo.more) return false;
      labels.push_back(label);
      cargo.stored_bytes += label.bytes;
      return true;
    });
    load(cargo, labels);
  });
  if (failure) cargo = {};
  sealed_through_ = std::max(sealed_through_, cargo.cover.through);
  write_manifest(cargo);
  return cargo;
}

/// Reads the parcels, merging each run's small ones, and correcting times that count from boot.
void Buffer::load(Cargo& cargo, std::span<const Label> labels) {
  struct Group {
    std::vector<StoredParcel> parcels;
    std::uint64_t weight = 0;
  };
  std::vector<Group> groups;
  std::map<RunId, std::size_t> last_group;
  for (const Label& label : labels) {
    cargo.cover.through = label.position;
    std::optional<StoredParcel> parcel = read(label);
    if (!parcel) continue;
    const auto [last, is_first] = last_group.try_emplace(label.run);
    if (is_first ||
        !can_merge(groups[last->second].parcels.back().label, label, groups[last->second].weight)) {
      last->second = groups.size();
      groups.emplace_back();
    }
    groups[last->second].parcels.push_back(std::move(*parcel));
    groups[last->second].weight += label.weight;
  }

  for (Group& group : groups) {
    const Label first = group.parcels.front().label;
    if (group.parcels.size() > 1 || counts_from_boot(first.from)) {
      // What this build cannot unpack, such as a later build's parcel, ships as it is.
      auto merged = merge(group.parcels, runs_.at(first.run), Times::corrected);
      if (merged) group.parcels = std::move(*merged);
    }
    for (StoredParcel& parcel : group.parcels) {
      cargo.shipment.parcels.push_back(to_parcel(std::move(parcel)));
    }
  }
}

void Buffer::write_manifest(Cargo& cargo) const {
  wire::Shipment& shipment = cargo.shipment;
  std::set<RunId> aboard;
  for (const wire::Parcel& parcel : shipment.parcels) aboard.insert(parcel.run);
  for (const auto& [id, run] : runs_) {
    const bool is_news = run.revision != run.reported_revision;
    const bool is_aboard = aboard.contains(id);
    if (!is_aboard && (!is_news || shipment.manifest.size() >= max_manifest_runs)) continue;
    cargo.cover.revisions.emplace_back(id, run.revision);
    // In a steady stream the parcels' own numbers say it all, which saves a sixth of the bytes.
    const bool goes_without_saying = is_aboard && run.newest <= cargo.cover.through &&
                                     run.notable_revision <= run.reported_revision;
    if (!goes_without_saying) shipment.manifest.push_back(run.state);
  }
  shipment.whole_manifest = shipment.manifest.size() == runs_.size();
  shipment.backlog_bytes = totals().bytes - std::min(totals().bytes, cargo.stored_bytes);
  shipment.notice = cargo.cover.notice = note("notice");
}

void Buffer::release(const Cover& cover) {
  if (cover.through > released_through_) {
    std::vector<Label> labels;
    const auto failure = guarded([&] {
      scan(0, [&](const Label& label) {
        if (label.position <= cover.through) labels.push_back(label);
        return label.position < cover.through;
      });
    });
    if (failure) return;
    for (const Label& label : labels) {
      Run& run = runs_.at(label.run);
      run.let_go(label);
      if (label.count > 0) run.delivered = label.numbers().last;
      progress_.totals.delivered += label.count;
    }
    released_through_ = cover.through;
  }
  for (const auto& [id, revision] : cover.revisions) {
    const auto found = runs_.find(id);
    if (found == runs_.end()) continue;
    Run& run = found->second;
    run.reported_revision = std::max(run.reported_revision, revision);
    if (!run.state.closed || run.parcels > 0 || run.reported_revision != run.revision) continue;
    runs_.erase(found);
    progress_.forgotten.insert(id);
  }
  if (!cover.notice.empty() && cover.notice == note("notice")) {
    progress_.unsaved_notes["notice"] = "";
  }
}

bool Buffer::has_news() const {
  return !note("notice").empty() || std::ranges::any_of(runs_, [](const auto& entry) {
    return entry.second.revision != entry.second.reported_revision;
  });
}

Position Buffer::read_newest(Position after, const std::function<void(const Batch&)>& visit) {
  learn_offset();
  constexpr std::uint64_t heaviest = 8 * merged_weight;
  std::map<std::string_view, std::uint64_t> weight_read;
  guarded([&] {
    tables_->scan_newest_first(std::max(after, released_through_), [&](const Label& label) {
      if (progress_.ruined.contains(label.position)) return true;
      const Run& run = runs_.at(label.run);
      std::uint64_t& weight = weight_read[run.state.source];
      if (label.count == 0 || weight >= merged_weight || label.weight > heaviest) return true;
      weight += label.weight;
      std::optional<std::string> body = tables_->body(label);
      if (!body) return true;
      Result<Batch> batch =
          wire::unpack(to_parcel({label, std::move(*body)}), wire::RawCopies::skip);
      if (!batch) return true;
      if (counts_from_boot(label.from)) correct_times(*batch, run);
      visit(*batch);
      return true;
    });
  });
  return sealed_through_ = progress_.next_position - 1;
}

}  // namespace waybill::edge
