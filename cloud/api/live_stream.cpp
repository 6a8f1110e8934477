#include "cloud/api/live_stream.hpp"

#include <algorithm>
#include <utility>

#include "shared/runtime/system.hpp"

namespace waybill::cloud::api {
namespace {

constexpr Duration period = std::chrono::seconds(1);
constexpr Duration least_pause{100};
constexpr std::size_t max_clients = 256;
constexpr std::size_t most_unsent = std::size_t{64} << 10;
// About one snapshot of a large fleet. Catching up by more would cost more than starting again.
constexpr std::size_t log_bytes = std::size_t{4} << 20;

}  // namespace

LiveStream::LiveStream(EventLoop& loop, const std::string& database_url, Views& views)
    : changes_(views), log_(random_id(), log_bytes), timer_(loop), pool_(loop, database_url, 1) {}

void LiveStream::subscribe(const net::HttpRequest& request, Reply reply) {
  if (clients_.size() >= max_clients) {
    return reply->send(unavailable("the live stream has 256 clients: start another api stage"));
  }
  const auto last_id = net::find_field(request.headers, "Last-Event-ID");
  clients_.push_back({std::move(reply), log_.position_of(last_id.value_or(""))});
  wants_snapshot_ = wants_snapshot_ || !clients_.back().position;
  if (!looking_) look();
}

void LiveStream::look() {
  timer_.cancel();
  looking_ = true;
  const Duration began = boot_clock();
  const auto update = std::make_shared<LiveUpdate>();
  const bool wants_snapshot = std::exchange(wants_snapshot_, false);
  pool_.run([=, this](pg::Connection& db) { *update = changes_.look(db, wants_snapshot); },
            [=, this](const std::optional<net::HttpResponse>& failure) {
              looking_ = false;
              failure ? drop_all(*failure) : publish(*update);
              client_count_.set(static_cast<double>(clients_.size()));
              if (clients_.empty()) return;
              const Duration left = wants_snapshot_ ? least_pause : began + period - boot_clock();
              timer_.after(std::max(left, least_pause), [this] { look(); });
            });
}

void LiveStream::publish(const LiveUpdate& update) {
  update.change ? log_.append_change(*update.change) : log_.append_gap();
  std::optional<std::string> snapshot;
  if (update.snapshot) snapshot = log_.snapshot_message(*update.snapshot);
  wants_snapshot_ = false;
  for (Client& client : clients_) {
    if (!serve(client, snapshot)) client.reply = nullptr;
  }
  std::erase_if(clients_, [](const Client& client) { return !client.reply; });
}

bool LiveStream::serve(Client& client, const std::optional<std::string>& snapshot) {
  if (client.reply->unsent() > most_unsent) {
    passed_over_.add();
    return client.reply->write({});
  }
  auto bytes = client.position ? log_.since(*client.position) : std::nullopt;
  if (!bytes) bytes = snapshot;
  if (!bytes) {
    wants_snapshot_ = true;
    return true;
  }
  if (!std::exchange(client.begun, true)) {
    client.reply->begin_stream(
        {200, {{"Content-Type", "text/event-stream"}, {"X-Accel-Buffering", "no"}}, {}});
  }
  client.position = log_.end();
  return client.reply->write(std::move(*bytes));
}

// A stream that stayed open and silent would pass for a fleet standing still.
void LiveStream::drop_all(const net::HttpResponse& failure) {
  for (const Client& client : std::exchange(clients_, {})) {
    client.begun ? client.reply->abort() : client.reply->send(failure);
  }
}

}  // namespace waybill::cloud::api
