#include "edge/agent/unix_sockets.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <system_error>

namespace waybill::edge {
namespace {

namespace fs = std::filesystem;

constexpr timeval answer_limit{.tv_sec = 10, .tv_usec = 0};

[[noreturn]] void fail(const char* verb, const fs::path& path) {
  const int code = errno;
  throw std::system_error(code, std::generic_category(),
                          fmt::format("cannot {} {}", verb, path.string()));
}

class UnixAddress {
 public:
  explicit UnixAddress(std::string_view name) {
    size_ = name.copy(address_.sun_path, sizeof address_.sun_path);
    if (name.starts_with('@')) address_.sun_path[0] = '\0';
  }
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }
  socklen_t size() const { return static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + size_); }

 private:
  sockaddr_un address_{.sun_family = AF_UNIX};
  std::size_t size_;
};

fs::path socket_path(const fs::path& buffer) {
  return fs::absolute(buffer).replace_filename(buffer.filename().string().substr(0, 64) + ".sock");
}

/// Calls `bind` or `connect`. An address holds 108 bytes, so the folder goes by its descriptor.
bool reach(int (*call)(int, const sockaddr*, socklen_t), const Descriptor& socket,
           const fs::path& path) {
  const Descriptor folder(::open(path.parent_path().c_str(), O_PATH | O_CLOEXEC));
  const UnixAddress address(
      fmt::format("/proc/self/fd/{}/{}", folder.get(), path.filename().string()));
  return folder && call(socket.get(), address.get(), address.size()) == 0;
}

Descriptor listen_at(const fs::path& path) {
  ::unlink(path.c_str());
  Descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!reach(::bind, socket, path) || ::listen(socket.get(), 16) != 0) fail("listen on", path);
  return socket;
}

}  // namespace

StatusSocket::StatusSocket(EventLoop& loop, const fs::path& buffer,
                           std::function<std::string()> status)
    : path_(socket_path(buffer)),
      socket_(listen_at(path_)),
      watch_(loop, socket_.get(), [this, status = std::move(status)] {
        while (const Descriptor client{::accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
          const std::string text = status();
          ::send(client.get(), text.data(), text.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
        }
      }) {}

StatusSocket::~StatusSocket() {
  ::unlink(path_.c_str());
}

std::optional<std::string> ask_status(const fs::path& buffer) {
  const fs::path path = socket_path(buffer);
  const Descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    ::setsockopt(socket.get(), SOL_SOCKET, option, &answer_limit, sizeof answer_limit);
  }
  if (!reach(::connect, socket, path)) {
    if (errno == ENOENT || errno == ECONNREFUSED) return std::nullopt;
    fail("connect to", path);
  }
  std::string text;
  std::array<char, 4'096> piece{};
  while (const ssize_t size = ::read(socket.get(), piece.data(), piece.size())) {
    if (size < 0) fail("get an answer from the agent at", path);
    text.append(piece.data(), static_cast<std::size_t>(size));
  }
  return text;
}

void notify_systemd(std::string_view state) {
  const char* name = std::getenv("NOTIFY_SOCKET");
  if (name == nullptr) return;
  const UnixAddress address(name);
  const Descriptor socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ::sendto(socket.get(), state.data(), state.size(), MSG_DONTWAIT, address.get(), address.size());
}

}  // namespace waybill::edge
