#include "edge/sources/poll/workers.hpp"

namespace waybill::edge {

HttpWorkers::~HttpWorkers() {
  // All are told before any is joined, so that their calls end side by side.
  for (std::jthread& thread : threads_) thread.request_stop();
}

void HttpWorkers::run(Job job) {
  const std::lock_guard lock(mutex_);
  queue_.push_back(std::move(job));
  if (busy_ + queue_.size() > threads_.size() && threads_.size() < limit_) {
    threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
  }
  wake_.notify_one();
}

void HttpWorkers::work(const std::stop_token& stop) {
  net::HttpClient client;
  std::unique_lock lock(mutex_);
  while (wake_.wait(lock, stop, [this] { return !queue_.empty(); }) && !stop.stop_requested()) {
    const Job job = std::move(queue_.front());
    queue_.pop_front();
    ++busy_;
    lock.unlock();
    job(client, stop);
    lock.lock();
    --busy_;
  }
}

}  // namespace waybill::edge
