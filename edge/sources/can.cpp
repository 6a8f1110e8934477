#include "edge/sources/can.hpp"

#include <net/if.h>

#include "edge/sources/can_socket.hpp"
#include "edge/sources/device.hpp"
#include "edge/sources/obd_poller.hpp"
#include "shared/formats/can/can_parser.hpp"
#include "shared/model/text.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::edge {
namespace {

namespace can = formats::can;

/// A busy bus is read this often, since waking for each frame would cost far more than decoding it.
/// The smallest queue that Linux grants holds twice what a full 1 Mbit/s bus brings in this time.
constexpr Duration read_interval{25};

class CanSource final : public Source {
 public:
  CanSource(EventLoop& loop, Intake& intake, CanSettings settings, OpenCanSocket open_socket)
      : intake_(intake),
        parser_(dynamic_cast<formats::CanParser&>(intake.parser())),
        settings_(std::move(settings)),
        open_socket_(std::move(open_socket)),
        receiver_(settings_.interface),
        read_timer_(loop),
        poll_timer_(loop),
        device_(loop, intake, settings_.interface, [this] { return open(); }, [this] { wake(); }) {}

 private:
  Result<Descriptor> open() {
    // Raw copies are of the whole bus, and the poller must hear it wake.
    const bool wants_all = settings_.raw || !settings_.obd_pids.empty();
    Result<Descriptor> socket = open_socket_(
        settings_.interface, wants_all ? std::span<const can::Filter>() : parser_.filters());
    if (socket && !settings_.obd_pids.empty()) {
      poller_.emplace(settings_.obd_pids, boot_clock(), settings_.obd_recheck);
      poll_timer_.every(ObdPoller::period, [this] { poll(); });
    }
    return socket;
  }

  void wake() {
    device_.stop_watching();
    read();
  }

  void read() {
    const formats::Context context = intake_.context();
    const Duration since_boot = boot_clock();
    formats::Parsed parsed;
    std::string raw;
    const auto visit = [&](const can::Frame& frame, Duration age) {
      parser_.take_live(frame, context.now - age, context, parsed);
      if (settings_.raw) can::append_candump_line(raw, context.now - age, frame);
      if (poller_) poller_->hear(frame, since_boot);
    };
    const Result<CanReceiver::Received> received = receiver_.receive(device_.fd(), std::ref(visit));
    if (!parsed.records.empty() || parsed.values_left_out > 0 || !raw.empty()) {
      intake_.take(std::move(parsed), std::move(raw));
    }
    if (!received) {
      poll_timer_.cancel();
      return device_.lose(received.error());
    }
    if (received->dropped > 0) intake_.count_dropped(received->dropped);
    if (received->frames == 0) return device_.watch();
    read_timer_.after(read_interval, [this] { read(); });
  }

  void poll() {
    const Duration now = boot_clock();
    if (intake_.vehicle_is_running()) poller_->note_running(now);
    // A request that cannot be sent is like one that is not answered.
    if (const std::optional<std::uint8_t> pid = poller_->next(now)) {
      send_can_frame(device_.fd(), can::obd::request(*pid, settings_.addressing));
    }
  }

  Intake& intake_;
  formats::CanParser& parser_;
  CanSettings settings_;
  OpenCanSocket open_socket_;
  CanReceiver receiver_;
  std::optional<ObdPoller> poller_;
  Timer read_timer_;
  Timer poll_timer_;
  Device device_;
};

/// A PID is a signal's name, a number such as `0x0D`, or two hexadecimal digits in a string.
std::uint8_t read_pid(const Config& entry) {
  if (!entry.is_text()) return static_cast<std::uint8_t>(entry.integer(0, 0xFF));
  std::string text = lower_case(entry.text());
  std::string known;
  for (const can::obd::Pid& pid : can::obd::pids) {
    if (info(pid.signal).name == text) return pid.number;
    known += std::string(info(pid.signal).name) + ", ";
  }
  if (text.starts_with("0x")) text.erase(0, 2);
  if (text.size() != 2 || text.find_first_not_of("0123456789abcdef") != std::string::npos) {
    entry.fail("must be one of " + known + "or a PID such as 0x0D");
  }
  return static_cast<std::uint8_t>(std::stoi(text, nullptr, 16));
}

}  // namespace

CanSettings read_can_settings(const Config& table, const SourceSettings& source) {
  if (!equal_ignoring_case(source.format.format, "candump")) {
    table["format"].fail(R"(must be "candump" for the transport can)");
  }
  CanSettings settings{.interface = table["can"].text(), .raw = source.raw};
  if (!is_plain_name(settings.interface) || settings.interface.size() >= IFNAMSIZ) {
    table["can"].fail(R"(must be the name of a network interface, such as "can0")");
  }
  for (const Config& entry : table["obd_pids"].items())
    settings.obd_pids.push_back(read_pid(entry));
  if (table["obd_extended"].flag_or(false)) settings.addressing = can::obd::Addressing::extended;
  if (const Config recheck = table["obd_recheck"]) {
    settings.obd_recheck = recheck.duration_or({});
    if (settings.obd_pids.empty()) recheck.fail("needs obd_pids");
    if (settings.obd_recheck < std::chrono::seconds(30)) recheck.fail("must be 30s or more");
  }
  return settings;
}

std::unique_ptr<Source> start_can(EventLoop& loop, Intake& intake, CanSettings settings,
                                  OpenCanSocket open) {
  return std::make_unique<CanSource>(loop, intake, std::move(settings), std::move(open));
}

SourceStarter configure_can(const Config& table, const SourceSettings& source) {
  return [settings = read_can_settings(table, source)](Host& host, Intake& intake) {
    return start_can(host.loop, intake, settings, open_can_socket);
  };
}

}  // namespace waybill::edge
