#pragma once

#include "cloud/api/database_pool.hpp"
#include "cloud/api/live_changes.hpp"
#include "cloud/api/live_log.hpp"
#include "shared/runtime/metrics.hpp"

namespace waybill::cloud::api {

/// `GET /stream`: server-sent events. One look at the database each second serves every client,
/// and none is taken while nobody listens. A client that has not read its last message is passed
/// over; when it has, it gets what it missed, or a new snapshot. For the loop's thread.
class LiveStream {
 public:
  LiveStream(EventLoop& loop, const std::string& database_url, Views& views);

  void subscribe(const net::HttpRequest& request, Reply reply);

 private:
  struct Client {
    Reply reply;
    std::optional<LiveLog::Position> position;
    bool begun = false;
  };

  void look();
  void publish(const LiveUpdate& update);
  /// Returns false if the client has gone.
  bool serve(Client& client, const std::optional<std::string>& snapshot);
  void drop_all(const net::HttpResponse& failure);

  LiveChanges changes_;
  LiveLog log_;
  std::vector<Client> clients_;
  bool looking_ = false;
  bool wants_snapshot_ = false;
  Timer timer_;
  metrics::Gauge client_count_{"waybill_api_stream_clients", "Clients of the live stream"};
  metrics::Counter passed_over_{
      "waybill_api_stream_passed_over_total",
      "Times that a client of the live stream was too slow for a message"};
  DatabasePool pool_;  ///< Its own, so that slow requests do not hold up the stream.
};

}  // namespace waybill::cloud::api
