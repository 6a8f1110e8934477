#include "edge/sources/line_source.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "edge/clock/gateway_clock.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::edge {
namespace {

/// Longer than any report of gpsd. Bytes with no line end, as at a wrong baud rate, become a
/// reject.
constexpr std::size_t longest_line = std::size_t{64} << 10;
/// A receiver says all that it has for one fix in a burst.
constexpr Duration end_of_burst{500};

}  // namespace

LineSource::LineSource(EventLoop& loop, Intake& intake, Options options)
    : intake_(intake),
      options_(std::move(options)),
      quiet_(loop),
      device_(loop, intake, options_.device, options_.open, [this] { read(); }) {}

void LineSource::read() {
  std::array<char, 16'384> bytes;
  const ssize_t count = ::read(device_.fd(), bytes.data(), bytes.size());
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
  if (count <= 0) {
    device_.lose(count == 0 ? Error{"disconnected"} : system_failure("cannot read"));
    greeted_ = false;
    return deliver(std::exchange(unfinished_, {}), More::not_soon);
  }
  if (const std::string& greeting = options_.greeting; !greeted_ && !greeting.empty()) {
    greeted_ = ::send(device_.fd(), greeting.data(), greeting.size(), MSG_NOSIGNAL) > 0;
  }

  unfinished_.append(bytes.data(), static_cast<std::size_t>(count));
  std::size_t whole = unfinished_.find_last_of("\r\n") + 1;  // npos + 1 is 0.
  if (unfinished_.size() - whole > longest_line) whole = unfinished_.size();
  if (whole > 0) deliver(std::string_view(unfinished_).substr(0, whole), More::follows);
  unfinished_.erase(0, whole);
  quiet_.after(end_of_burst, [this] { deliver({}, More::not_soon); });
}

void LineSource::deliver(std::string_view lines, More more) {
  if (options_.source.kind != formats::FormatKind::bus) {
    if (lines.find_first_not_of("\r\n") != std::string_view::npos) intake_.take({.bytes = lines});
    return;
  }
  formats::Context context = intake_.context();
  // A clock that nothing has confirmed will do to spot a date that is 1,024 weeks early.
  if (const Time now = wall_clock(); !context.trusted_now && now > earliest_present) {
    context.trusted_now = now;
  }
  formats::Parsed parsed;
  intake_.parser().parse(lines, context, parsed);
  if (more == More::not_soon) intake_.parser().finish(context, parsed);
  settle_times(parsed.records, context);
  intake_.take(std::move(parsed), options_.source.raw ? std::string(lines) : std::string());
}

void LineSource::settle_times(Records& records, const formats::Context& context) {
  for (Reading& reading : records.readings) {
    if (reading.gateway_timed || !reading.signals.has(Signal::latitude)) continue;
    if (reading.measured_at > earliest_present) {
      intake_.offer_time(reading.measured_at);
    } else if (!context.trusted_now) {
      // The week has rolled over, and nothing can say by how much. The fix is fresh, though.
      reading.measured_at = context.now;
      reading.gateway_timed = true;
    }
  }
}

}  // namespace waybill::edge
