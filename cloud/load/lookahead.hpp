#pragma once

#include <atomic>
#include <thread>

#include "cloud/settings/settings.hpp"

namespace waybill::cloud {

/// Keeps the live view current while `load` is busy with history, by reading what gateways are
/// sending now. It keeps no offsets, and may skip anything: `load` comes to the same values later.
class Lookahead {
 public:
  /// It borrows the settings.
  explicit Lookahead(const Settings& settings);

  /// Lives as long as a turn of `load`. The work starts when one runs long, and ends a few seconds
  /// after the last that did.
  class Watch {
   public:
    explicit Watch(Lookahead& lookahead);
    Watch(const Watch&) = delete;
    ~Watch();

   private:
    Lookahead& lookahead_;
  };

 private:
  void run(const std::stop_token& stop);
  void follow(const std::stop_token& stop);
  bool is_wanted();

  const Settings& settings_;
  std::atomic<Duration> turn_is_long_at_{Duration::max()};
  Duration wanted_until_{};
  std::jthread thread_;  ///< Last, so that it ends first.
};

}  // namespace waybill::cloud
