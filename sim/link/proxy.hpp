#pragma once

#include <memory>

#include "shared/net/address.hpp"
#include "shared/runtime/event_loop.hpp"

namespace waybill::sim {

/// One direction of a link.
struct Way {
  /// Bytes vanish, and so does all that follows them on that connection, its closing included.
  bool swallows = false;
  std::int64_t bits_per_second = 0;  ///< Shared by all connections. Zero is no limit.
  Duration delay{0};
};

struct LinkCondition {
  bool dead = false;  ///< Connections are closed, and new ones refused.
  Way up;             ///< From whoever connects.
  Way down;
};

struct LinkTotals {
  std::uint64_t connections = 0;
  // Bytes that were passed on.
  std::uint64_t bytes_up = 0;
  std::uint64_t bytes_down = 0;
};

/// Forwards TCP connections, as badly as it is told to.
class Proxy {
 public:
  /// It is dead until `set`. Throws if it cannot have the address, or resolve the target.
  Proxy(EventLoop& loop, const net::Address& listen, const net::Address& target);
  ~Proxy();

  void set(const LinkCondition& condition);
  std::uint16_t port() const;
  LinkTotals totals() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace waybill::sim
