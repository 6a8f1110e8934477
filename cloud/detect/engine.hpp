#pragma once

#include <unordered_map>

#include "cloud/detect/detector.hpp"
#include "cloud/detect/journal.hpp"

namespace waybill::cloud {

/// Keeps a journal equal to what the detectors would give for all of each track's readings in
/// order.
///
/// It holds each track's newest state, so readings that come in order cost no reading of the
/// journal. For an older one it starts from the checkpoint before, and stops at the first
/// checkpoint after that comes out as it was. A state that it lacks is recomputed the same way.
/// After an exception, or if what it wrote is rolled back, it must be thrown away.
class Engine {
 public:
  /// The journal must already hold the readings of the changes. Returns how many stored readings it
  /// went through again.
  std::size_t update(Journal& journal, std::span<const TrackChange> changes);

  /// Makes the journal hold each track's `Detector::ending` as of `now`, in place of an older one.
  /// It must follow each `update`. Returns the tracks whose ending has changed.
  std::vector<TrackId> conclude(Journal& journal, std::span<const TrackId> tracks, Time now);
  /// Whether it holds the state after that reading.
  bool knows(TrackId track, Time newest) const;
  /// Whether `conclude` would change nothing. Precondition: it knows the track.
  bool is_concluded(TrackId track, Time now) const;

  const Rulebook& rulebook() const { return rulebook_; }
  void set_rulebook(Rulebook rulebook);
  /// For a track whose past someone else has recomputed.
  void forget(TrackId track) { heads_.erase(track); }

 private:
  struct Head {
    Time newest{};
    Detector detector;
    Findings ending;  ///< As the journal has it.
  };
  class Recomputation;

  std::size_t recompute(Journal& journal, std::vector<Recomputation>& jobs);

  Rulebook rulebook_;
  std::unordered_map<TrackId, Head> heads_;
};

}  // namespace waybill::cloud
