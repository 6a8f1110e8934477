#include "edge/agent/agent.hpp"

#include <malloc.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>

#include "edge/agent/broker_link.hpp"
#include "edge/agent/running_sources.hpp"
#include "edge/agent/status.hpp"
#include "edge/agent/unix_sockets.hpp"
#include "edge/sources/listen.hpp"
#include "shared/runtime/log.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::edge {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

/// How long a stopping agent goes on shipping. All is on disk before this begins.
constexpr Duration last_call = 2s;

BufferOptions with_folder(const BufferOptions& options) {
  fs::create_directories(fs::absolute(options.path).parent_path());
  return options;
}

/// Wires the sources, the buffer and the uplink to one event loop.
class Agent {
 public:
  Agent(EventLoop& loop, fs::path config, Until until)
      : loop_(loop),
        config_(std::move(config)),
        until_(until),
        settings_(std::make_unique<Settings>(load_settings(config_))),
        clock_(linux_clock()),
        buffer_(with_folder(settings_->buffer), clock_, random_id),
        link_(loop, settings_->gateway, link_events()),
        uplink_(buffer_, clock_, link_, settings_->uplink, random_id),
        queue_(loop, buffer_, [this] { advance(); }),
        listeners_(loop),
        host_{loop, listeners_, settings_->gateway},
        status_socket_(loop, settings_->buffer.path, [this] {
          const Status now = status();
          return to_json(now) + "\n" + to_text(now);
        }) {
    loop.on_signal(SIGTERM, [this] { stop(); });
    loop.on_signal(SIGINT, [this] { stop(); });
    loop.on_signal(SIGHUP, [this] { reload(); });
    measure_disk();
    apply(*settings_);
    if (until_ == Until::delivered) uplink_.hurry();
    tick_timer_.every(1s, [this] { tick(); });
    log::info("gateway {} is running; sources: {}; records in the buffer: {}", settings_->gateway,
              settings_->sources.size(), buffer_.totals().records);
    notify_systemd("READY=1");
  }

  ~Agent() {
    stopping_ = true;
    sources_.reset();
    buffer_.close_runs();
  }

  int exit_status() const { return exit_status_; }

 private:
  BrokerLink::Events link_events() {
    return {.connected = [this] { uplink_.connected(), advance(); },
            .disconnected = [this] { uplink_.disconnected(), advance(); },
            .receipt = [this](std::string_view receipt) { uplink_.receive(receipt), advance(); }};
  }

  /// What can fail comes first, so that a failure leaves the rest as it was.
  void apply(const Settings& settings) {
    sources_.reset();
    serve_metrics(settings.metrics);
    sources_ = std::make_unique<RunningSources>(settings, host_, queue_, buffer_, clock_);
    link_.connect(settings.broker);
    listeners_.prune();
    clock_.trust_system(settings.trust_system_clock);
    buffer_.set_quota(settings.buffer.quota);
    uplink_.configure(settings.uplink);
    queue_.set_streams_prompt(settings.uplink.interval < 1s);
  }

  void serve_metrics(const std::optional<net::Address>& address) {
    if (metrics_server_ && address == metrics_address_) return;
    metrics_server_.reset();
    metrics_address_ = address;
    if (!address) return;
    metrics_server_ = std::make_unique<net::HttpServer>(
        loop_, net::HttpServerOptions{.address = *address},
        [this](const net::HttpRequest& request, const std::shared_ptr<net::HttpReply>& reply) {
          update_metrics(status());
          reply->send(net::monitoring_response(request).value_or(
              net::error_response(404, "there are /metrics and /healthz")));
        });
  }

  void reload() {
    if (stopping_) return;
    std::unique_ptr<Settings> fresh;
    try {
      Settings loaded = load_settings(config_);
      if (loaded.gateway != settings_->gateway || loaded.buffer.path != settings_->buffer.path) {
        throw ConfigError("a new gateway name or buffer path needs a restart");
      }
      fresh = std::make_unique<Settings>(std::move(loaded));
      apply(*fresh);
    } catch (const std::exception& error) {
      log::error("keeping the old configuration: {}", error.what());
      if (fresh) apply(*settings_);
      return;
    }
    settings_ = std::move(fresh);
    // A source may have changed its format, and a run has only one.
    buffer_.close_runs();
    log::info("reloaded the configuration; sources: {}", settings_->sources.size());
    advance();
  }

  void tick() {
    clock_.observe();
    measure_disk();
    if (sources_) sources_->collect();
    queue_.commit_all();
    buffer_.maintain();
    advance();
    // Otherwise the memory of the largest payload so far stays resident.
    ::malloc_trim(0);
    notify_systemd("WATCHDOG=1");
  }

  void measure_disk() {
    std::error_code error;
    const fs::space_info space = fs::space(settings_->buffer.path, error);
    if (!error) buffer_.set_free_disk(space.available);
  }

  /// Lets the uplink act, and sees whether the agent is done. Every event ends here.
  void advance() {
    if (uplink_.is_connected()) uplink_timer_.after(uplink_.poll(), [this] { advance(); });
    if (stopping_) {
      if (uplink_.is_drained() || !uplink_.is_healthy()) loop_.stop();
    } else if (until_ == Until::delivered && is_all_delivered()) {
      loop_.post([this] { stop(); });
    }
  }

  bool is_all_delivered() const {
    return sources_ && std::ranges::all_of(sources_->inlets(), &Inlet::is_caught_up) &&
           queue_.is_empty() && uplink_.is_drained();
  }

  void stop() {
    if (std::exchange(stopping_, true)) return;
    notify_systemd("STOPPING=1");
    if (until_ == Until::delivered) {
      const auto is_sound = [](const Inlet& inlet) { return inlet.problem().empty(); };
      const bool done = is_all_delivered() && std::ranges::all_of(sources_->inlets(), is_sound);
      exit_status_ = done ? 0 : 1;
    }
    sources_.reset();
    listeners_.prune();
    buffer_.close_runs();
    uplink_.hurry();
    stop_timer_.after(last_call, [this] { loop_.stop(); });
    advance();
  }

  Status status() {
    Status status{.gateway = settings_->gateway,
                  .connected = uplink_.is_connected(),
                  .link_problem = link_.problem(),
                  .since_receipt = uplink_.since_receipt(),
                  .uplink = uplink_.totals(),
                  .buffer = buffer_.totals(),
                  .quota = settings_->buffer.quota,
                  .buffer_problem = queue_.problem(),
                  .oldest = buffer_.oldest(),
                  .now = clock_.offset() ? std::optional(clock_.now()) : std::nullopt,
                  .clock_authority = clock_.authority()};
    if (status.connected && !uplink_.is_healthy()) status.link_problem = "a receipt is overdue";
    if (!sources_) return status;
    for (const Inlet& inlet : sources_->inlets()) status.sources.push_back(&inlet);
    return status;
  }

  EventLoop& loop_;
  const fs::path config_;
  const Until until_;
  std::unique_ptr<Settings> settings_;
  bool stopping_ = false;
  int exit_status_ = 0;

  GatewayClock clock_;
  Buffer buffer_;
  BrokerLink link_;
  Uplink uplink_;
  CommitQueue queue_;
  Timer uplink_timer_{loop_};
  Timer tick_timer_{loop_};
  Timer stop_timer_{loop_};

  Listeners listeners_;
  Host host_;
  StatusSocket status_socket_;
  std::optional<net::Address> metrics_address_;
  std::unique_ptr<net::HttpServer> metrics_server_;
  std::unique_ptr<RunningSources> sources_;
};

}  // namespace

int run_agent(const fs::path& config, Until until) {
  // The buffer tells where a vehicle has been, which is not for every user of the machine.
  ::umask(::umask(S_IRWXO) | S_IRWXO);
  // Freed memory is kept for the next payload, which then faults in no pages. A tick gives it back.
  ::mallopt(M_MMAP_THRESHOLD, 4 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 32 << 20);
  EventLoop loop;
  Agent agent(loop, config, until);
  loop.run();
  return agent.exit_status();
}

}  // namespace waybill::edge
