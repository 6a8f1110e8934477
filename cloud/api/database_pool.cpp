#include "cloud/api/database_pool.hpp"

#include <poll.h>

#include "cloud/storage/migrations.hpp"
#include "shared/runtime/config_error.hpp"
#include "shared/runtime/log.hpp"
#include "shared/runtime/metrics.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::cloud::api {
namespace {

constexpr std::size_t max_queued = 256;
constexpr Duration longest_wait = std::chrono::seconds(10);

/// An idle connection has nothing to read, unless the server has said goodbye.
bool has_ended(const pg::Connection& db) {
  pollfd watch{db.socket(), POLLIN, 0};
  return db.is_broken() || ::poll(&watch, 1, 0) > 0;
}

const metrics::Counter& turned_away() {
  static const metrics::Counter count("waybill_api_turned_away_total",
                                      "Requests refused because the database had too many waiting");
  return count;
}

net::HttpResponse turn_away() {
  turned_away().add();
  return unavailable("too many requests are waiting for the database");
}

std::optional<net::HttpResponse> attempt(const DatabasePool::Work& work, Session& session) {
  try {
    work(session.db());
    return std::nullopt;
  } catch (const pg::Error& error) {
    if (error.is_bad_data()) return net::error_response(400, "a value does not suit its column");
    if (error.sqlstate() == "57014") {
      return net::error_response(504, "the query took over 10 s: narrow it by vehicle or time");
    }
    log::warn("api: {}", error.what());
    const bool away = error.sqlstate().empty() || error.sqlstate().starts_with("57");
    if (away) return unavailable("the database cannot be reached");
  } catch (const ConfigError& error) {
    return unavailable(error.what());
  } catch (const std::exception& error) {
    log::error("api: {}", error.what());
  }
  return net::error_response(500, "the request failed: the log of the api stage says why");
}

}  // namespace

net::HttpResponse unavailable(std::string_view why) {
  net::HttpResponse response = net::error_response(503, why);
  response.headers.emplace_back("Retry-After", "1");
  return response;
}

pg::Connection& Session::db() {
  if (db_ && has_ended(*db_)) db_.reset();
  if (!db_) {
    pg::Connection fresh = open_database(url_);
    // Compiling a plan takes longer than any of these queries should.
    fresh.script(
        "SET statement_timeout = '10s'; SET jit = off; SET work_mem = '32MB'; "
        "SET application_name = 'waybill api'");
    db_ = std::move(fresh);
  }
  return *db_;
}

DatabasePool::DatabasePool(EventLoop& loop, const std::string& url, int connections) : loop_(loop) {
  turned_away().add(0);
  for (int i = 0; i < connections; ++i) {
    threads_.emplace_back([this, url](const std::stop_token& stop) { serve(url, stop); });
  }
}

void DatabasePool::run(Work work, Done done) {
  const std::lock_guard lock(mutex_);
  if (jobs_.size() >= max_queued) {
    loop_.post([done = std::move(done)] { done(turn_away()); });
    return;
  }
  jobs_.push_back({std::move(work), std::move(done), boot_clock()});
  queued_.notify_one();
}

void DatabasePool::answer(Reply reply, std::function<net::HttpResponse(pg::Connection&)> work) {
  auto response = std::make_shared<net::HttpResponse>();
  run([response, work = std::move(work)](pg::Connection& db) { *response = work(db); },
      [response, reply = std::move(reply)](std::optional<net::HttpResponse> failure) {
        reply->send(std::move(failure ? *failure : *response));
      });
}

void DatabasePool::serve(const std::string& url, const std::stop_token& stop) {
  Session session(url);
  while (true) {
    std::unique_lock lock(mutex_);
    queued_.wait(lock, stop, [this] { return !jobs_.empty(); });
    if (stop.stop_requested()) return;
    Job job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();

    const bool too_late = boot_clock() - job.queued_at > longest_wait;
    auto failure = too_late ? std::optional(turn_away()) : attempt(job.work, session);
    job.work = nullptr;
    loop_.post([done = std::move(job.done), failure = std::move(failure)] { done(failure); });
  }
}

}  // namespace waybill::cloud::api
