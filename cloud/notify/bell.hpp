#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>
#include <utility>

#include "shared/model/time.hpp"

namespace waybill::cloud {

/// Wakes one thread from another. A ring that nobody was waiting for ends the next wait.
class Bell {
 public:
  void ring() {
    const std::scoped_lock lock(mutex_);
    has_rung_ = true;
    rung_.notify_one();
  }

  void wait(Duration longest, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    rung_.wait_for(lock, stop, longest, [&] { return std::exchange(has_rung_, false); });
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any rung_;
  bool has_rung_ = false;
};

}  // namespace waybill::cloud
