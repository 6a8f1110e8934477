#pragma once

#include <functional>
#include <span>

#include "edge/sources/source.hpp"
#include "shared/formats/can/obd.hpp"
#include "shared/runtime/files.hpp"

namespace waybill::edge {

/// The transport `can`: frames from a SocketCAN interface. It sends nothing unless `obd_pids` is
/// set.
SourceStarter configure_can(const Config& table, const SourceSettings& source);

// Its two halves, so that any socket that carries SocketCAN's frames can stand in for a bus.

struct CanSettings {
  std::string interface;
  bool raw = false;
  std::vector<std::uint8_t> obd_pids;
  std::optional<Duration> obd_recheck;
  formats::can::obd::Addressing addressing{};
};

using OpenCanSocket = std::function<Result<Descriptor>(
    const std::string& interface, std::span<const formats::can::Filter> filters)>;

CanSettings read_can_settings(const Config& table, const SourceSettings& source);
std::unique_ptr<Source> start_can(EventLoop& loop, Intake& intake, CanSettings settings,
                                  OpenCanSocket open);

}  // namespace waybill::edge
