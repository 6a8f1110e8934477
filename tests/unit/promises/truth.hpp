#pragma once

#include <vector>

#include "tests/unit/promises/unpacker.hpp"

namespace waybill::promises {

/// A receipt sets the clock if it took up to 15 s, and stamps are in whole seconds.
inline constexpr Duration clock_tolerance = std::chrono::seconds(17);

/// What really became of each reading that a simulated gateway was given. It throws as soon as a
/// promise is broken. A reading is known by its odometer.
class Truth {
 public:
  enum class Answer {
    accepted,
    refused,
    none,  ///< The agent died first.
  };
  struct Fact {
    edge::Retention retention{};
    Time measured_at{};
    bool gateway_timed = false;
    bool clock_was_known = false;
    Answer answer = Answer::none;
    bool may_be_undated = false;
    bool may_go_uncounted = false;
    bool arrived = false;
  };

  /// Makes the reading that a fact is about.
  Reading add(const Fact& fact, Time gateway_now);
  /// Of all that were added since the last answer.
  void answer(Answer answer);

  // Where the promises end. The count of a stream's refused readings is itself a write, which takes
  // a few seconds and a disk with room. And only its own boot can date what was stamped in 1970.
  void second_with_room_passes();
  void agent_dies();
  void boot_ends();

  void stored(const Reading& reading);
  void dead_lettered(const Reading& reading);

  /// Call it once all has drained.
  void judge(const cloud::AuditReport& audit) const;

 private:
  Fact& arrive(const Reading& reading);

  std::vector<Fact> facts_;
  std::size_t answered_ = 0;
  std::int64_t newest_kept_ = -1;
  /// Refused readings of a stream, and the seconds that the agent has had to save their count.
  std::vector<std::pair<std::size_t, int>> unsaved_;
};

}  // namespace waybill::promises
