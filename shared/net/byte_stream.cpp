#include "shared/net/byte_stream.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <optional>

#include "shared/runtime/config_error.hpp"

namespace waybill::net {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
using Done = std::function<void(std::size_t)>;

auto completion(Done done) {
  return [done = std::move(done)](error_code error, std::size_t size) { done(error ? 0 : size); };
}

template <class Stream>
class AsioStream : public ByteStream {
 public:
  template <class... Arguments>
  explicit AsioStream(Arguments&&... arguments) : stream_(std::forward<Arguments>(arguments)...) {}

  void read_some(std::span<char> buffer, Done done) override {
    stream_.async_read_some(asio::buffer(buffer.data(), buffer.size()),
                            completion(std::move(done)));
  }
  void write_some(std::string_view bytes, Done done) override {
    stream_.async_write_some(asio::buffer(bytes), completion(std::move(done)));
  }
  void close() override {
    error_code ignored;
    std::ignore = stream_.lowest_layer().close(ignored);
  }

 protected:
  Stream stream_;
};

/// The handshake is part of the first read, and so falls under the reader's deadline.
class TlsStream : public AsioStream<asio::ssl::stream<tcp::socket>> {
 public:
  using AsioStream::AsioStream;

  void read_some(std::span<char> buffer, Done done) override {
    if (std::exchange(greeted_, true)) return AsioStream::read_some(buffer, std::move(done));
    stream_.async_handshake(asio::ssl::stream_base::server,
                            [this, buffer, done = std::move(done)](error_code error) {
                              error ? done(0) : read_some(buffer, done);
                            });
  }

 private:
  bool greeted_ = false;
};

asio::ssl::context load_tls(const std::filesystem::path& certificate,
                            const std::filesystem::path& key) {
  asio::ssl::context context(asio::ssl::context::tls_server);
  SSL_CTX_set_min_proto_version(context.native_handle(), TLS1_2_VERSION);
  try {
    context.use_certificate_chain_file(certificate);
    context.use_private_key_file(key, asio::ssl::context::pem);
  } catch (const boost::system::system_error& error) {
    throw ConfigError(fmt::format("cannot use the certificate {} with the key {}: {}",
                                  certificate.string(), key.string(), error.code().message()));
  }
  return context;
}

/// Asio leaves its sockets open in the programs that we start.
void close_on_exec(int fd) {
  ::fcntl(fd, F_SETFD, FD_CLOEXEC);
}

}  // namespace

struct StreamListener::State : std::enable_shared_from_this<State> {
  State(EventLoop& loop, Accepted call)
      : acceptor(loop.context()), pause(loop), accepted(std::move(call)) {}

  void accept() {
    acceptor.async_accept([self = shared_from_this()](error_code error, tcp::socket socket) {
      if (!self->acceptor.is_open()) return;
      // Such as no descriptor to spare, which trying again at once would not mend.
      if (error) return self->pause.after(Duration(100), [state = self.get()] { state->accept(); });
      self->accept();
      close_on_exec(socket.native_handle());
      std::ignore = socket.set_option(tcp::no_delay(true), error);
      if (self->tls) {
        self->accepted(std::make_unique<TlsStream>(std::move(socket), *self->tls));
      } else {
        self->accepted(std::make_unique<AsioStream<tcp::socket>>(std::move(socket)));
      }
    });
  }

  tcp::acceptor acceptor;
  Timer pause;
  std::optional<asio::ssl::context> tls;
  Accepted accepted;
};

StreamListener::StreamListener(EventLoop& loop, const Address& address,
                               const std::filesystem::path& certificate,
                               const std::filesystem::path& key, Accepted accepted)
    : state_(std::make_shared<State>(loop, std::move(accepted))) {
  if (!certificate.empty() || !key.empty()) state_->tls = load_tls(certificate, key);
  try {
    const auto found =
        tcp::resolver(loop.context())
            .resolve(address.host, std::to_string(address.port), tcp::resolver::numeric_service);
    state_->acceptor = tcp::acceptor(loop.context(), found.begin()->endpoint());
  } catch (const boost::system::system_error& error) {
    throw std::runtime_error(
        fmt::format("cannot listen on {}: {}", address.text(), error.code().message()));
  }
  close_on_exec(state_->acceptor.native_handle());
  state_->accept();
}

StreamListener::~StreamListener() {
  error_code ignored;
  std::ignore = state_->acceptor.close(ignored);
  state_->pause.cancel();
}

std::uint16_t StreamListener::port() const {
  return state_->acceptor.local_endpoint().port();
}

}  // namespace waybill::net
