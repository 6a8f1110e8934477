#pragma once

#include <map>
#include <memory>
#include <span>

#include "cloud/load/tracks.hpp"
#include "cloud/storage/postgres.hpp"
#include "cloud/storage/topics.hpp"
#include "shared/runtime/config.hpp"

namespace waybill::cloud {

class Engine;

/// Events, trips and alerts, for the loader's transaction. A turn in which nothing happens costs
/// one statement. It must be thrown away if a transaction that it worked in is rolled back.
class Detection {
 public:
  Detection();
  ~Detection();

  /// The readings must be stored already, and their tracks locked. Only a first pass alerts.
  void update(pg::Connection& db, std::span<const TrackChange> changes, Pass pass);
  /// Ends the trips and spells of tracks that have gone silent, at their last readings. Later
  /// readings undo that, so the outcome is the same whenever this was called. It passes over
  /// tracks that have grown since the call before, as their backlog is still coming.
  void end_silent_tracks(pg::Connection& db);

 private:
  /// Takes in what others have changed: rules, geofences, and the past of tracks.
  void catch_up(pg::Connection& db);
  /// Makes other workers drop the state that they hold of these tracks.
  void announce(pg::Connection& db, std::span<const TrackId> tracks) const;

  std::unique_ptr<Engine> engine_;
  std::int64_t worker_;
  std::map<TrackId, Time> silent_;  ///< The newest readings of those that the last look found.
  std::optional<Time> rules_changed_at_;
  std::optional<std::string> snapshot_;  ///< What Postgres had committed at the last catch-up.
};

/// Puts the rules of waybill.toml in force from now on, for every loader, unless they are already.
void publish_rules(pg::Connection& db, const Config& file);

}  // namespace waybill::cloud
