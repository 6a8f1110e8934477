#include "sim/link/proxy.hpp"

#include <array>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <deque>

namespace waybill::sim {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
using Clock = std::chrono::steady_clock;

constexpr std::size_t packet_bytes = 1'400;
constexpr std::size_t burst_bytes = 64 << 10;
/// Past these, the sender is held up.
constexpr std::size_t most_packets_under_way = 32;

struct Direction {
  Way way;
  Clock::time_point busy_until;
  std::uint64_t bytes = 0;

  /// Books the link for a packet.
  Clock::time_point arrival_of(std::size_t size) {
    busy_until = std::max(busy_until, Clock::now());
    if (way.bits_per_second > 0) {
      busy_until += std::chrono::microseconds(size * 8'000'000 / way.bits_per_second);
    }
    return busy_until + way.delay;
  }
};

/// Carries one direction of a connection, and lives as long as it has something to wait for.
class Pipe : public std::enable_shared_from_this<Pipe> {
 public:
  Pipe(std::shared_ptr<tcp::socket> from, std::shared_ptr<tcp::socket> to,
       std::shared_ptr<Direction> direction)
      : from_(std::move(from)),
        to_(std::move(to)),
        direction_(std::move(direction)),
        timer_(from_->get_executor()) {}

  void read() {
    const std::size_t size = direction_->way.bits_per_second > 0 ? packet_bytes : burst_bytes;
    from_->async_read_some(asio::buffer(space_.data(), size),
                           [self = shared_from_this()](const error_code&, std::size_t got) {
                             self->take({self->space_.data(), got});
                           });
  }

 private:
  struct Packet {
    Clock::time_point due;
    std::string bytes;  ///< None at the end of the stream.
  };

  void take(std::string_view bytes) {
    severed_ = severed_ || direction_->way.swallows;
    if (!severed_) {
      packets_.push_back({direction_->arrival_of(bytes.size()), std::string(bytes)});
      if (packets_.size() == 1) pass_on();
    }
    held_up_ = !bytes.empty() && packets_.size() >= most_packets_under_way;
    if (!bytes.empty() && !held_up_) read();
  }

  void pass_on() {
    timer_.expires_at(packets_.front().due);
    timer_.async_wait([self = shared_from_this()](const error_code&) { self->write(); });
  }

  void write() {
    error_code ignored;
    if (packets_.front().bytes.empty())
      return void(to_->shutdown(tcp::socket::shutdown_send, ignored));
    asio::async_write(*to_, asio::buffer(packets_.front().bytes),
                      [self = shared_from_this()](const error_code& error, std::size_t size) {
                        if (!error) self->written(size);
                      });
  }

  void written(std::size_t size) {
    direction_->bytes += size;
    packets_.pop_front();
    if (!packets_.empty()) pass_on();
    if (std::exchange(held_up_, false)) read();
  }

  std::shared_ptr<tcp::socket> from_;
  std::shared_ptr<tcp::socket> to_;
  std::shared_ptr<Direction> direction_;
  asio::steady_timer timer_;
  std::array<char, burst_bytes> space_{};
  std::deque<Packet> packets_;
  bool held_up_ = false;
  bool severed_ = false;
};

tcp::endpoint resolve(asio::io_context& context, const net::Address& address) {
  return *tcp::resolver(context).resolve(address.host, std::to_string(address.port)).begin();
}

}  // namespace

struct Proxy::State : std::enable_shared_from_this<State> {
  State(asio::io_context& context, const net::Address& listen, const net::Address& to)
      : acceptor(context), address(resolve(context, listen)), target(resolve(context, to)) {}

  /// The port stays ours, and refuses connections.
  void hold_port() {
    if (acceptor.is_open()) acceptor.close();
    acceptor.open(address.protocol());
    acceptor.set_option(tcp::acceptor::reuse_address(true));
    acceptor.bind(address);
    address = acceptor.local_endpoint();
  }

  std::shared_ptr<tcp::socket> track(tcp::socket socket) {
    std::erase_if(sockets, [](const auto& known) { return known.expired(); });
    auto shared = std::make_shared<tcp::socket>(std::move(socket));
    sockets.push_back(shared);
    return shared;
  }

  void accept() {
    acceptor.async_accept([self = shared_from_this()](const error_code& error, tcp::socket client) {
      if (self->dead || error == asio::error::operation_aborted) return;
      if (!error) self->forward(self->track(std::move(client)));
      self->accept();
    });
  }

  void forward(const std::shared_ptr<tcp::socket>& client) {
    ++connections;
    const auto server = track(tcp::socket(acceptor.get_executor()));
    server->async_connect(target, [client, server, up = up, down = down](error_code error) {
      if (error) return;
      for (const auto& socket : {client, server}) socket->set_option(tcp::no_delay(true), error);
      std::make_shared<Pipe>(client, server, up)->read();
      std::make_shared<Pipe>(server, client, down)->read();
    });
  }

  tcp::acceptor acceptor;
  tcp::endpoint address;
  tcp::endpoint target;
  bool dead = true;
  std::shared_ptr<Direction> up = std::make_shared<Direction>();
  std::shared_ptr<Direction> down = std::make_shared<Direction>();
  std::vector<std::weak_ptr<tcp::socket>> sockets;
  std::uint64_t connections = 0;
};

Proxy::Proxy(EventLoop& loop, const net::Address& listen, const net::Address& target)
    : state_(std::make_shared<State>(loop.context(), listen, target)) {
  state_->hold_port();
}

Proxy::~Proxy() {
  error_code ignored;
  state_->acceptor.close(ignored);
}

void Proxy::set(const LinkCondition& condition) {
  State& state = *state_;
  state.up->way = condition.up;
  state.down->way = condition.down;
  state.up->busy_until = state.down->busy_until = {};
  if (std::exchange(state.dead, condition.dead) == condition.dead) return;
  if (condition.dead) {
    state.hold_port();
    for (const auto& known : state.sockets) {
      if (const auto socket = known.lock()) socket->close();
    }
  } else {
    state.acceptor.listen();
    state.accept();
  }
}

std::uint16_t Proxy::port() const {
  return state_->address.port();
}

LinkTotals Proxy::totals() const {
  return {state_->connections, state_->up->bytes, state_->down->bytes};
}

}  // namespace waybill::sim
