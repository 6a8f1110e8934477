#include "edge/sources/device.hpp"

#include <cerrno>
#include <system_error>

#include "shared/runtime/system.hpp"

namespace waybill::edge {

Error system_failure(std::string_view what) {
  const std::string cause = std::generic_category().message(errno);
  return {std::string(what) + ": " + cause};
}

Device::Device(EventLoop& loop, Intake& intake, std::string name, OpenDevice open,
               std::function<void()> readable)
    : loop_(loop),
      intake_(intake),
      name_(std::move(name)),
      open_(std::move(open)),
      readable_(std::move(readable)),
      timer_(loop) {
  timer_.after(Duration::zero(), [this] { try_to_open(); });
}

void Device::lose(const Error& why) {
  stop_watching();
  fd_ = Descriptor();
  intake_.set_problem(name_ + ": " + why.message);
  timer_.after(backoff_.next(random_id()), [this] { try_to_open(); });
}

void Device::try_to_open() {
  Result<Descriptor> opened = open_();
  if (!opened) return lose(opened.error());
  fd_ = std::move(*opened);
  watch();
  // A refused connection, or a CAN interface that is down, fails only at the first read.
  timer_.after(Duration(500), [this] {
    backoff_.reset();
    intake_.set_problem("");
  });
}

}  // namespace waybill::edge
