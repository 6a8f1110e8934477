#pragma once

#include <sys/socket.h>

#include <array>
#include <functional>
#include <stdexcept>

#include "edge/sampling/fusion.hpp"
#include "edge/sources/can.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::test {

/// The transport `can` and a vehicle's fusion, on a pair of local sockets in place of a CAN
/// interface, which needs a kernel module and root.
class BusRig final : public edge::Intake {
 public:
  BusRig(EventLoop& loop, const Config& table, formats::FormatOptions format, bool raw = false)
      : source_{.name = "bus", .format = sampled(std::move(format)), .raw = raw},
        parser_(formats::make_parser(source_.format)),
        fusion_(edge::configure_fusion(table)("van")) {
    const auto open = [this](const std::string&, auto wanted) { return connect(wanted); };
    transport_ = edge::start_can(loop, *this, edge::read_can_settings(table, source_), open);
  }

  std::vector<Reading> collect() {
    std::vector<Reading> readings;
    fusion_->collect(now(), readings);
    return readings;
  }

  void take(edge::Payload) override { throw std::logic_error("a bus gives no payloads"); }
  void take(formats::Parsed parsed, std::string raw) override {
    decoded += parsed.records.readings.size();
    raw_copy += raw;
    fusion_->add(source_, edge::Origin::stream, std::move(parsed.records.readings), now());
  }
  formats::Parser& parser() override { return *parser_; }
  formats::Context context() const override { return {.vehicle_id = "van", .now = now()}; }
  std::string bookmark() override { return {}; }
  void offer_time(Time) override {}
  void count_dropped(std::uint64_t) override {}
  void set_problem(std::string text) override { problem = std::move(text); }
  void set_caught_up(bool) override {}
  bool vehicle_is_running() const override { return fusion_->is_running(now()); }

  std::function<Time()> now = wall_clock;
  bool plugged_in = true;
  Descriptor vehicle;  ///< The other end, once the transport has opened its own.
  std::vector<formats::can::Filter> filters;
  std::size_t decoded = 0;
  std::string raw_copy;
  std::string problem;

 private:
  static formats::FormatOptions sampled(formats::FormatOptions format) {
    format.format = "candump";
    format.sampled = true;
    return format;
  }

  Result<Descriptor> connect(std::span<const formats::can::Filter> wanted) {
    std::array<int, 2> ends{};
    if (!plugged_in || ::socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()) != 0) {
      return Error{"unplugged"};
    }
    const int on = 1;
    ::setsockopt(ends[0], SOL_SOCKET, SO_TIMESTAMP, &on, sizeof on);
    filters.assign(wanted.begin(), wanted.end());
    vehicle = Descriptor(ends[1]);
    return Descriptor(ends[0]);
  }

  edge::SourceSettings source_;
  std::unique_ptr<formats::Parser> parser_;
  std::unique_ptr<edge::Fusion> fusion_;
  std::unique_ptr<edge::Source> transport_;
};

}  // namespace waybill::test
