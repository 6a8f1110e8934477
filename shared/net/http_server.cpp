#include "shared/net/http_server.hpp"

#include <array>
#include <deque>

#include "shared/model/text.hpp"
#include "shared/net/byte_stream.hpp"
#include "shared/net/http_message.hpp"
#include "shared/runtime/log.hpp"
#include "shared/runtime/metrics.hpp"

namespace waybill::net {

struct HttpServer::Listener {
  EventLoop& loop;
  HttpServerOptions options;
  Handler handler;
  std::unique_ptr<StreamListener> streams;  ///< Null once the server is gone.
  std::size_t connections = 0;
  std::size_t body_bytes = 0;
};

namespace {

constexpr std::size_t read_bytes = 16 << 10;

HttpResponse busy(std::string_view why) {
  HttpResponse response = error_response(503, why);
  response.headers.emplace_back("Retry-After", "1");
  return response;
}

/// One client. It is kept alive by whatever is under way: a read, a write or a reply that is owed.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(std::shared_ptr<HttpServer::Listener> server, std::unique_ptr<ByteStream> stream)
      : server_(std::move(server)), stream_(std::move(stream)), deadline_(server_->loop) {
    ++server_->connections;
  }
  ~Connection() {
    --server_->connections;
    count_body(0);
  }

  void await_request() {
    phase_ = Phase::request;
    reader_.emplace(server_->options.max_body_bytes);
    head_only_ = false;
    extend_deadline();
    parse();
  }

  void send(HttpResponse response) {
    if (!keep_alive_) response.headers.emplace_back("Connection", "close");
    std::string head = response_head(response, response.body.size());
    finish(head_only_ ? std::move(head) : std::move(head) + response.body);
  }

  void begin_stream(HttpResponse head) {
    if (phase_ != Phase::reply) return;
    keep_alive_ = false;
    head.headers.emplace_back("Connection", "close");
    if (head_only_) return finish(response_head(head, std::nullopt));
    queue(response_head(head, std::nullopt));
    stream(head.body);
    discard_input();  // Which notices when the client leaves.
  }

  bool stream(std::string_view bytes) {
    if (phase_ == Phase::reply && !bytes.empty()) queue(chunk_of(bytes));
    return phase_ == Phase::reply;
  }

  /// Queues the last bytes of a reply.
  void finish(std::string bytes) {
    if (phase_ != Phase::reply) return;
    phase_ = Phase::replied;
    queue(std::move(bytes));
  }

  std::size_t unsent() const { return unsent_; }

  void close() {
    phase_ = Phase::closed;
    deadline_.cancel();
    stream_->close();
  }

 private:
  enum class Phase { request, reply, replied, closed };

  void extend_deadline() {
    deadline_.after(server_->options.timeout, [this] { close(); });
  }

  void count_body(std::size_t bytes) {
    server_->body_bytes += bytes - body_bytes_;
    body_bytes_ = bytes;
  }

  void read() {
    stream_->read_some(piece_, [self = shared_from_this()](std::size_t size) {
      if (size == 0 || self->phase_ == Phase::closed) return self->close();
      self->input_.append(self->piece_.data(), size);
      self->parse();
    });
  }

  void discard_input() {
    stream_->read_some(piece_, [self = shared_from_this()](std::size_t size) {
      size == 0 ? self->close() : self->discard_input();
    });
  }

  void parse() {
    if (!server_->streams) return close();
    std::string_view rest = input_;
    std::optional<HttpResponse> refusal;
    if (!reader_->has_headers()) {
      refusal = reader_->feed(rest);
      if (!refusal && reader_->has_headers()) refusal = admit();
    }
    if (!refusal && reader_->has_headers()) refusal = take_body(rest);
    input_.erase(0, input_.size() - rest.size());

    if (refusal) {
      refuse(std::move(*refusal));
    } else if (reader_->is_whole()) {
      dispatch();
    } else {
      read();
    }
  }

  std::optional<HttpResponse> admit() {
    const HttpServerOptions& options = server_->options;
    const HttpRequest& request = reader_->request();
    head_only_ = request.method == "HEAD";
    if (server_->connections > options.max_connections) return busy("too many connections");
    if (options.screen) {
      if (auto refusal = options.screen(request)) return refusal;
    }
    if (equal_ignoring_case(find_field(request.headers, "Expect").value_or(""), "100-continue")) {
      queue("HTTP/1.1 100 Continue\r\n\r\n");
    }
    extend_deadline();
    return std::nullopt;
  }

  std::optional<HttpResponse> take_body(std::string_view& input) {
    if (auto refusal = reader_->feed(input)) return refusal;
    const std::size_t size = reader_->request().body.size();
    if (size / read_bytes > body_bytes_ / read_bytes) extend_deadline();
    count_body(size);
    const HttpServerOptions& options = server_->options;
    if (server_->body_bytes > std::max(options.max_total_body_bytes, options.max_body_bytes)) {
      return busy("too many large requests at once");
    }
    return std::nullopt;
  }

  void refuse(HttpResponse refusal) {
    keep_alive_ = false;
    linger_ = true;
    phase_ = Phase::reply;
    reader_.reset();
    count_body(0);
    send(std::move(refusal));
  }

  void dispatch();

  void queue(std::string bytes) {
    unsent_ += bytes.size();
    output_.push_back(std::move(bytes));
    if (output_.size() == 1) write(0);
  }

  void write(std::size_t written) {
    extend_deadline();
    const auto wrote = [self = shared_from_this(), written](std::size_t size) {
      if (size == 0 || self->phase_ == Phase::closed) return self->close();
      self->unsent_ -= size;
      if (written + size < self->output_.front().size()) return self->write(written + size);
      self->output_.pop_front();
      self->output_.empty() ? self->drained() : self->write(0);
    };
    stream_->write_some(std::string_view(output_.front()).substr(written), wrote);
  }

  void drained() {
    if (phase_ == Phase::reply) deadline_.cancel();
    if (phase_ != Phase::replied) return;
    if (keep_alive_) return await_request();
    // Closing on unread input resets the connection, and the client would never see the refusal.
    linger_ ? discard_input() : close();
  }

  std::shared_ptr<HttpServer::Listener> server_;
  std::unique_ptr<ByteStream> stream_;
  Timer deadline_;
  Phase phase_ = Phase::request;
  std::array<char, read_bytes> piece_;
  std::string input_;
  std::optional<RequestReader> reader_;
  std::size_t body_bytes_ = 0;
  std::deque<std::string> output_;
  std::size_t unsent_ = 0;
  bool keep_alive_ = false;
  bool head_only_ = false;
  bool linger_ = false;
};

/// Lets go of the connection once it has answered, so that it cannot answer a later request.
class Reply : public HttpReply {
 public:
  explicit Reply(std::shared_ptr<Connection> connection) : connection_(std::move(connection)) {}

  void send(HttpResponse response) override {
    if (streaming_) return abort();
    if (auto connection = std::exchange(connection_, {})) connection->send(std::move(response));
  }
  void begin_stream(HttpResponse head) override {
    if (connection_ && !std::exchange(streaming_, true)) connection_->begin_stream(std::move(head));
  }
  bool write(std::string bytes) override { return connection_ && connection_->stream(bytes); }
  std::size_t unsent() const override { return connection_ ? connection_->unsent() : 0; }
  void end_stream() override {
    if (auto connection = std::exchange(connection_, {})) connection->finish(chunk_of({}));
  }
  void abort() override {
    if (auto connection = std::exchange(connection_, {})) connection->close();
  }

 private:
  std::shared_ptr<Connection> connection_;
  bool streaming_ = false;
};

void Connection::dispatch() {
  phase_ = Phase::reply;
  keep_alive_ = reader_->keep_alive();
  deadline_.cancel();
  count_body(0);
  const auto reply = std::make_shared<Reply>(shared_from_this());
  try {
    server_->handler(std::move(reader_->request()), reply);
  } catch (const std::exception& error) {
    log::error("cannot answer an HTTP request: {}", error.what());
    reply->send(error_response(500, "internal error; the log has the cause"));
  }
}

}  // namespace

std::string_view HttpRequest::bearer_token() const {
  constexpr std::string_view scheme = "Bearer ";
  const std::string_view value = find_field(headers, "Authorization").value_or("");
  if (!equal_ignoring_case(value.substr(0, scheme.size()), scheme)) return {};
  return trim(value.substr(scheme.size()));
}

HttpServer::HttpServer(EventLoop& loop, HttpServerOptions options, Handler handler)
    : listener_(std::make_shared<Listener>(loop, std::move(options), std::move(handler))) {
  const HttpServerOptions& kept = listener_->options;
  const auto accepted = [this](std::unique_ptr<ByteStream> stream) {
    // Just past the limit a client is told so. Far past it, it is dropped.
    if (listener_->connections >= listener_->options.max_connections + 64) return;
    std::make_shared<Connection>(listener_, std::move(stream))->await_request();
  };
  listener_->streams =
      std::make_unique<StreamListener>(loop, kept.address, kept.certificate, kept.key, accepted);
}

HttpServer::~HttpServer() {
  listener_->streams.reset();
}

std::uint16_t HttpServer::port() const {
  return listener_->streams->port();
}

std::optional<HttpResponse> monitoring_response(const HttpRequest& request) {
  if (request.path == "/healthz")
    return HttpResponse{200, {{"Content-Type", "text/plain"}}, "ok\n"};
  if (request.path != "/metrics") return std::nullopt;
  return HttpResponse{200, {{"Content-Type", "text/plain; version=0.0.4"}}, metrics::render()};
}

}  // namespace waybill::net
