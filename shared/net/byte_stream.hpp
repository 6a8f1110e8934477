#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "shared/net/address.hpp"
#include "shared/runtime/event_loop.hpp"

namespace waybill::net {

/// An accepted TCP connection, with or without TLS, on an event loop. One read and one write may be
/// under way at a time. A callback must keep the stream, and its buffer, alive.
class ByteStream {
 public:
  virtual ~ByteStream() = default;

  /// Gives the number of bytes read, which is zero when the stream has ended or failed.
  virtual void read_some(std::span<char> buffer, std::function<void(std::size_t)> done) = 0;
  /// Gives the number of bytes written, which is zero when the stream has failed.
  virtual void write_some(std::string_view bytes, std::function<void(std::size_t)> done) = 0;
  /// Ends whatever is under way, whose callbacks still come.
  virtual void close() = 0;
};

/// Accepts connections until it is destroyed.
class StreamListener {
 public:
  using Accepted = std::function<void(std::unique_ptr<ByteStream>)>;

  /// With a certificate and key, streams speak TLS. Listens at once, or throws.
  StreamListener(EventLoop& loop, const Address& address, const std::filesystem::path& certificate,
                 const std::filesystem::path& key, Accepted accepted);
  ~StreamListener();

  std::uint16_t port() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace waybill::net
