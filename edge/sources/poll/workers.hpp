#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "shared/net/http_client.hpp"

namespace waybill::edge {

/// Threads for blocking HTTP calls. One is added, up to a limit, whenever a job finds all of them
/// busy, so a slow call holds up no other. Destruction drops the queue and ends running calls.
class HttpWorkers {
 public:
  using Job = std::function<void(net::HttpClient&, const std::stop_token&)>;

  explicit HttpWorkers(std::size_t limit) : limit_(limit) {}
  ~HttpWorkers();

  /// From one thread only. The caller bounds the queue.
  void run(Job job);

 private:
  void work(const std::stop_token& stop);

  std::size_t limit_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::deque<Job> queue_;
  std::size_t busy_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace waybill::edge
