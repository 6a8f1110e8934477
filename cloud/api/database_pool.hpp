#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "cloud/storage/postgres.hpp"
#include "shared/net/http_server.hpp"

namespace waybill::cloud::api {

using Reply = std::shared_ptr<net::HttpReply>;

/// One thread's connection, made when it is first needed and again after it is lost.
class Session {
 public:
  explicit Session(std::string url) : url_(std::move(url)) {}

  /// Throws pg::Error, or ConfigError if the schema is not this program's.
  pg::Connection& db();

 private:
  std::string url_;
  std::optional<pg::Connection> db_;
};

/// Does database work off the loop's thread, on a few connections, with a bounded queue. Call it
/// on the loop's thread.
class DatabasePool {
 public:
  using Work = std::function<void(pg::Connection&)>;
  /// Gets what to tell the client if the work threw or was turned away.
  using Done = std::function<void(std::optional<net::HttpResponse> failure)>;

  DatabasePool(EventLoop& loop, const std::string& url, int connections);

  /// `done` runs later, on the loop, after `work` has been destroyed.
  void run(Work work, Done done);
  void answer(Reply reply, std::function<net::HttpResponse(pg::Connection&)> work);

 private:
  struct Job {
    Work work;
    Done done;
    Duration queued_at{};
  };

  void serve(const std::string& url, const std::stop_token& stop);

  EventLoop& loop_;
  std::mutex mutex_;
  std::condition_variable_any queued_;
  std::deque<Job> jobs_;
  std::vector<std::jthread> threads_;
};

/// A 503 that asks the client to come back shortly.
net::HttpResponse unavailable(std::string_view why);

}  // namespace waybill::cloud::api
