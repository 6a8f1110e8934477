#include "edge/sources/can_socket.hpp"

#include <linux/can.h>
#include <linux/can/raw.h>
#include <net/if.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <vector>

#include "edge/sources/device.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::edge {
namespace {

using formats::can::Frame;

constexpr std::size_t batch_size = 128;
constexpr int most_batches = 64;  ///< In one call, so that a flood starves nothing else.
/// A frame that seems older has had the system's clock step since it came.
constexpr Duration oldest_frame = std::chrono::seconds(10);

bool set_option(const Descriptor& fd, int level, int name, int value) {
  return ::setsockopt(fd.get(), level, name, &value, sizeof value) == 0;
}

bool set_filters(const Descriptor& fd, std::span<const formats::can::Filter> filters) {
  if (filters.empty() || filters.size() > CAN_RAW_FILTER_MAX) return true;
  std::vector<can_filter> list;
  for (const formats::can::Filter& filter : filters) {
    list.push_back({filter.id | (filter.extended ? CAN_EFF_FLAG : 0),
                    filter.mask | CAN_EFF_FLAG | CAN_RTR_FLAG});
  }
  const auto bytes = static_cast<socklen_t>(list.size() * sizeof(can_filter));
  return ::setsockopt(fd.get(), SOL_CAN_RAW, CAN_RAW_FILTER, list.data(), bytes) == 0;
}

}  // namespace

Result<Descriptor> open_can_socket(const std::string& interface,
                                   std::span<const formats::can::Filter> filters) {
  sockaddr_can address{.can_family = AF_CAN};
  address.can_ifindex = static_cast<int>(::if_nametoindex(interface.c_str()));
  if (address.can_ifindex == 0) return Error{"there is no such interface"};
  Descriptor fd(::socket(PF_CAN, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, CAN_RAW));
  if (!fd) return system_failure("cannot make a CAN socket");
  // The queue holds what comes while the loop waits for the disk. Forcing it needs CAP_NET_ADMIN.
  constexpr int queue_bytes = 2 << 20;
  if (!set_option(fd, SOL_SOCKET, SO_RCVBUFFORCE, queue_bytes)) {
    set_option(fd, SOL_SOCKET, SO_RCVBUF, queue_bytes);
  }
  if (!set_option(fd, SOL_CAN_RAW, CAN_RAW_FD_FRAMES, 1) ||
      !set_option(fd, SOL_SOCKET, SO_TIMESTAMP, 1) || !set_option(fd, SOL_SOCKET, SO_RXQ_OVFL, 1) ||
      !set_filters(fd, filters) ||
      ::bind(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    return system_failure("cannot listen");
  }
  return fd;
}

bool send_can_frame(int fd, const Frame& frame) {
  can_frame sent{};
  sent.can_id = frame.id | (frame.extended ? CAN_EFF_FLAG : 0);
  sent.len = frame.size;
  std::memcpy(sent.data, frame.data.data(), sizeof sent.data);
  return ::send(fd, &sent, sizeof sent, MSG_NOSIGNAL) == sizeof sent;
}

struct CanReceiver::State {
  struct Slot {
    canfd_frame frame;  ///< A classic frame is laid out as the start of one.
    iovec buffer;
    alignas(cmsghdr) char control[CMSG_SPACE(sizeof(timeval)) + CMSG_SPACE(sizeof(std::uint32_t))];
  };

  void prepare(std::size_t index) {
    Slot& slot = slots[index];
    slot.buffer = {&slot.frame, sizeof slot.frame};
    headers[index].msg_hdr = {.msg_iov = &slot.buffer,
                              .msg_iovlen = 1,
                              .msg_control = slot.control,
                              .msg_controllen = sizeof slot.control};
  }

  /// Notes the kernel's count of drops, and gives the frame's age.
  Duration read_control(msghdr& header, Time now) {
    Duration age{};
    for (cmsghdr* part = CMSG_FIRSTHDR(&header); part != nullptr;
         part = CMSG_NXTHDR(&header, part)) {
      if (part->cmsg_type == SO_RXQ_OVFL) std::memcpy(&dropped, CMSG_DATA(part), sizeof dropped);
      if (part->cmsg_type != SCM_TIMESTAMP) continue;
      timeval stamp{};
      std::memcpy(&stamp, CMSG_DATA(part), sizeof stamp);
      age = now - from_unix_ms(std::int64_t{stamp.tv_sec} * 1000 + stamp.tv_usec / 1000);
    }
    return age < Duration::zero() || age > oldest_frame ? Duration::zero() : age;
  }

  void visit_slot(std::size_t index, Time now, const Visit& visit) {
    const canfd_frame& got = slots[index].frame;
    const Duration age = read_control(headers[index].msg_hdr, now);
    const unsigned bytes = headers[index].msg_len;
    prepare(index);
    if (bytes < CAN_MTU || (got.can_id & (CAN_RTR_FLAG | CAN_ERR_FLAG)) != 0) return;
    frame.id = got.can_id & CAN_EFF_MASK;
    frame.extended = (got.can_id & CAN_EFF_FLAG) != 0;
    frame.size =
        std::min<std::uint8_t>(got.len, bytes == CANFD_MTU ? CANFD_MAX_DLEN : CAN_MAX_DLEN);
    std::memcpy(frame.data.data(), got.data, sizeof got.data);
    visit(frame, age);
  }

  std::string interface;
  Frame frame;
  std::uint32_t dropped = 0;  ///< By this socket so far.
  std::array<Slot, batch_size> slots{};
  std::array<mmsghdr, batch_size> headers{};
};

CanReceiver::CanReceiver(std::string interface) : state_(std::make_unique<State>()) {
  state_->interface = std::move(interface);
  state_->frame.interface = state_->interface;
  for (std::size_t i = 0; i < batch_size; ++i) state_->prepare(i);
}

CanReceiver::~CanReceiver() = default;

Result<CanReceiver::Received> CanReceiver::receive(int fd, const Visit& visit) {
  const Time now = wall_clock();
  const std::uint32_t dropped_before = state_->dropped;
  Received received;
  for (int batch = 0; batch < most_batches; ++batch) {
    const int count = ::recvmmsg(fd, state_->headers.data(), batch_size, MSG_DONTWAIT, nullptr);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) break;
    if (count <= 0 || state_->headers[0].msg_len == 0) {
      state_->dropped = 0;
      return count < 0 ? system_failure("cannot read") : Error{"disconnected"};
    }
    const auto frames = static_cast<std::size_t>(count);
    for (std::size_t i = 0; i < frames; ++i) state_->visit_slot(i, now, visit);
    received.frames += frames;
    if (frames < batch_size) break;
  }
  received.dropped = state_->dropped - dropped_before;
  return received;
}

}  // namespace waybill::edge
