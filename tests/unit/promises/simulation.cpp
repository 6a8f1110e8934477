#include "tests/unit/promises/simulation.hpp"

#include <array>

#include "cloud/bridge/relay.hpp"
#include "cloud/storage/topics.hpp"
#include "edge/uplink/uplink.hpp"
#include "tests/unit/edge/fake_machine.hpp"
#include "tests/unit/promises/disk.hpp"
#include "tests/unit/promises/truth.hpp"

namespace waybill::promises {
namespace {

using namespace edge;

/// Far more than the longest time-out, and the slowest message still under way.
constexpr Duration time_to_drain = 15min;
constexpr int most_steps = 100'000;

struct Agent {
  Agent(const MachineClock& machine, const BufferOptions& options, Link& link, Duration interval,
        const Chance& chance)
      : clock(machine),
        buffer(options, clock, chance),
        uplink(buffer, clock, link, {.interval = interval}, chance) {}

  GatewayClock clock;
  Buffer buffer;
  Uplink uplink;
};

class World final : Link {
 public:
  explicit World(std::uint64_t seed) : chance_(seed, 0) {}

  Voyage run() {
    if (chance_.happens(0.3)) machine_.boot_in_1970("boot 0");
    start_agent();
    plan_input();
    for (int faults = chance_.whole(0, 10); faults > 0; --faults) {
      after(up_to(storm_), [this] { strike(); });
    }
    after(1s, [this] { tick(); });
    after(storm_, [this] { loss_ = repeats_ = 0, slowest_ = 50ms; });

    for (int steps = 0; now_ <= storm_ || under_way_ > 0 || !is_drained(); ++steps) {
      expect(now_ < storm_ + time_to_drain, "the backlog does not drain");
      expect(steps < most_steps, "the uplink spins");
      step();
    }
    const cloud::AuditReport audit = unpacker_.audit();
    truth_.judge(audit);
    voyage_.totals = audit.totals;
    return voyage_;
  }

 private:
  // Time and chance.

  template <class T>
  T one_of(std::initializer_list<T> all) {
    return std::data(all)[chance_.whole(0, static_cast<int>(all.size()) - 1)];
  }
  Duration up_to(Duration most) { return Duration(chance_.whole(1, static_cast<int>(most / 1ms))); }
  void after(Duration wait, std::function<void()> call) {
    agenda_.emplace(now_ + wait, std::move(call));
  }
  /// The end waits for these.
  void awaited(Duration wait, std::function<void()> call) {
    ++under_way_;
    after(wait, [this, call = std::move(call)] { --under_way_, call(); });
  }

  void step() {
    const bool wakes = wake_at_ < agenda_.begin()->first;
    const Duration due = wakes ? wake_at_ : agenda_.begin()->first;
    machine_.uptime += due - std::exchange(now_, due);
    if (!wakes) agenda_.extract(agenda_.begin()).mapped()();
    if (agent_ && disk_.has_stopped()) bury_agent();
    // As in the real agent, the uplink is polled after each event, and when it asked to be.
    const bool is_connected = agent_ && agent_->uplink.is_connected();
    wake_at_ = is_connected ? now_ + agent_->uplink.poll() : Duration::max();
  }

  // The gateway.

  bool is_drained() const { return agent_ && agent_->uplink.is_drained(); }

  void start_agent() {
    const Chance ids = [this] {
      return 1 + static_cast<std::uint64_t>(chance_.between(0, 0x1p62));
    };
    try {
      agent_.emplace(machine_, disk_.buffer(quota_), static_cast<Link&>(*this), interval_, ids);
    } catch (const std::runtime_error&) {
      if (!disk_.has_stopped()) throw;
    }
    disk_.has_stopped() ? bury_agent() : reconnect();
  }

  void bury_agent() {
    agent_.reset();
    truth_.agent_dies();
    ++voyage_.crashes;
    if (chance_.happens(0.5)) {
      disk_.resume();
    } else {
      disk_.resume_after_power_cut();
      truth_.boot_ends();
      machine_.boot_in_1970("boot " + std::to_string(voyage_.crashes));
      if (chance_.happens(0.5)) synchronise();
    }
    after(up_to(3s), [this] { start_agent(); });
  }

  void synchronise() { machine_.wall_error = 0s, machine_.has_ntp = true; }

  void tick() {
    after(1s, [this] { tick(); });
    if (!agent_) return;
    agent_->clock.observe();
    const Duration error = std::chrono::abs(agent_->clock.now() - machine_.true_now());
    expect(!agent_->clock.offset() || error <= clock_tolerance, "the gateway's clock is wrong");
    if (sees_disk_fill_) agent_->buffer.set_free_disk(disk_.capacity ? 0 : 1'000'000'000);
    agent_->buffer.maintain();
    if (!disk_.capacity && !disk_.has_stopped()) truth_.second_with_room_passes();
  }

  /// Bursts of a commit a second, from a sender that is answered and from a bus that cannot wait.
  void plan_input() {
    for (int bursts = chance_.whole(1, 6); bursts > 0; --bursts) {
      const Retention retention = one_of({Retention::kept, Retention::evictable});
      const Duration start = up_to(storm_ - 15s);
      for (int second = chance_.whole(1, 14); second > 0; --second) {
        after(start + second * 1s, [this, retention] { offer(retention); });
      }
    }
  }

  void offer(Retention retention) {
    if (!agent_) return;
    const bool is_bus = retention == Retention::evictable;
    Batch batch{.source = is_bus ? "bus" : "sender", .format = "json"};
    for (int count = chance_.whole(1, 3); count > 0; --count) {
      batch.records.readings.push_back(
          truth_.add({retention, machine_.true_now(), is_bus, agent_->clock.offset().has_value()},
                     agent_->clock.now()));
    }
    if (chance_.happens(bulky_)) {
      std::string noise(chance_.whole(1, 2'000), '\0');
      for (char& byte : noise) byte = static_cast<char>(chance_.whole('0', 'z'));
      if (chance_.happens(0.3)) batch.raw_copies.push_back({.payload = noise});
      batch.records.readings.back().extra.push_back({"noise", noise});
    }
    using enum Truth::Answer;
    const auto answer = agent_->buffer.append({&batch, 1}, retention) ? refused : accepted;
    voyage_.refusals += answer == refused ? 1 : 0;
    truth_.answer(disk_.has_stopped() ? none : answer);
  }

  // The way to Kafka and back.

  void reconnect() override {
    const int attempt = ++connection_;
    after(up_to(4s), [this, attempt] {
      if (!agent_ || attempt != connection_) return;
      agent_->uplink.disconnected();
      now_ < std::max(deaf_until_, mute_until_) ? reconnect() : agent_->uplink.connected();
    });
  }

  /// Loses, delays, repeats and so reorders.
  void carry(Duration broken_until, const std::function<void()>& arrive) {
    if (now_ < broken_until || chance_.happens(loss_)) return;
    do {
      awaited(up_to(chance_.happens(0.7) ? 50ms : slowest_), arrive);
    } while (chance_.happens(repeats_));
  }

  void send(wire::Lane lane, std::string_view message) override {
    ++voyage_.messages;
    carry(mute_until_, [this, lane, message = std::string(message)] {
      for (std::size_t bridge = 0; bridge < bridges_; ++bridge) relay(bridge, lane, message);
    });
  }

  void relay(std::size_t bridge, wire::Lane lane, const std::string& message) {
    const Time received_at = machine_.true_now();
    const auto produce = [&](const cloud::kafka::Outgoing& record, cloud::Relay::Ticket ticket) {
      const bool is_raw = std::string_view(record.topic) == cloud::topics::raw;
      const Duration wait = std::max(kafka_away_until_ - now_, 0ms) + up_to(20ms);
      awaited(wait, [=, this, owner = std::weak_ptr(relays_.at(bridge))] {
        // A write can succeed though its bridge has died, or is told that it failed.
        const bool confirmed = !owner.expired() && !chance_.happens(loss_);
        if (is_raw && (confirmed || chance_.happens(0.3))) append_to_kafka(message, received_at);
        if (const auto alive = owner.lock()) report(*alive, ticket, confirmed);
      });
      return true;
    };
    relays_.at(bridge)->take(wire::uplink_topic(lane, gateway_name), message, received_at, produce);
  }

  void append_to_kafka(const std::string& message, Time received_at) {
    do {
      unpacker_.take(message, received_at);
    } while (chance_.happens(repeats_));
    expect(unpacker_.audit().passes(), "the audit finds records unaccounted");
  }

  void report(cloud::Relay& relay, cloud::Relay::Ticket ticket, bool confirmed) {
    const auto answer = relay.settle(ticket, confirmed, machine_.true_now());
    if (!answer) return;
    carry(deaf_until_, [this, receipt = answer->payload] {
      if (agent_ && agent_->uplink.is_connected()) agent_->uplink.receive(receipt);
    });
  }

  // Faults.

  void strike() {
    const Duration lasts = up_to(storm_);
    switch (chance_.whole(0, 11)) {
      case 0:
        return disk_.stop();
      case 1:
        return disk_.stop_after(chance_.whole(0, 30));
      case 2:
        if (agent_) agent_->buffer.close_runs();
        return;
      case 3:
        disk_.capacity = disk_.used() + chance_.whole(0, 4'000);
        return awaited(lasts, [this] { disk_.capacity.reset(); });
      case 4:
        mute_until_ = now_ + lasts;
        return;
      case 5:
        deaf_until_ = now_ + lasts;
        return;
      case 6:
        mute_until_ = deaf_until_ = now_ + lasts;
        if (agent_) agent_->uplink.disconnected();
        return reconnect();
      case 7:
        relays_.at(chance_.whole(0, 1)) = std::make_shared<cloud::Relay>();
        return;
      case 8:
        kafka_away_until_ = now_ + lasts;
        return;
      case 9:
        return synchronise();
      case 10:
        if (agent_) agent_->buffer.set_quota(one_of<std::uint64_t>({10'000, quota_}));
        return;
      default:
        return step_clock();
    }
  }

  /// A gateway that knows no better believes whoever sets its clock, so that one sets it right.
  void step_clock() {
    if (!agent_) return;
    const auto authority = agent_->clock.authority();
    const bool knows_better = authority == "receipt" || authority == "system";
    machine_.has_ntp = false;
    machine_.wall_error = knows_better ? one_of<Duration>({-1h, 10min, 24h * 365 * 5}) : 0s;
  }

  sim::Chance chance_;
  const Duration storm_ = one_of<Duration>({20s, 60s, 180s});
  const std::uint64_t quota_ = one_of({14'000, 20'000, 64'000, 1'000'000'000});
  const Duration interval_ = one_of<Duration>({0s, 1s, 30s});
  const double bulky_ = one_of({0.0, 0.3, 0.9});
  const bool sees_disk_fill_ = chance_.happens(0.5);
  const std::size_t bridges_ = one_of({1, 1, 2});
  double loss_ = one_of({0.0, 0.05, 0.3});
  double repeats_ = one_of({0.0, 0.2});
  Duration slowest_ = one_of<Duration>({50ms, 5s, 90s});
  Duration mute_until_ = chance_.happens(0.3) ? up_to(storm_) : 0s;
  Duration deaf_until_{};
  Duration kafka_away_until_{};

  Duration now_{};
  Duration wake_at_ = Duration::max();
  std::multimap<Duration, std::function<void()>> agenda_;
  int under_way_ = 0;
  int connection_ = 0;

  FakeMachine machine_;
  Disk disk_{chance_};
  std::optional<Agent> agent_;
  std::array<std::shared_ptr<cloud::Relay>, 2> relays_{std::make_shared<cloud::Relay>(),
                                                       std::make_shared<cloud::Relay>()};
  Truth truth_;
  Unpacker unpacker_{.store = [this](const Reading& reading) { truth_.stored(reading); },
                     .refuse = [this](const Reading& reading) { truth_.dead_lettered(reading); }};
  Voyage voyage_;
};

}  // namespace

Voyage simulate(std::uint64_t seed) {
  return World(seed).run();
}

}  // namespace waybill::promises
