#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "shared/net/address.hpp"
#include "shared/net/http.hpp"
#include "shared/runtime/event_loop.hpp"

namespace waybill::net {

struct HttpRequest {
  std::string method;
  std::string path;  ///< Still percent-encoded: split it, then decode.
  Fields query;      ///< Decoded.
  Fields headers;
  std::string body;

  /// The token of `Authorization: Bearer`, or nothing.
  std::string_view bearer_token() const;
};

/// The answer to one request, which may be given later: once with `send`, or as a stream. Use it on
/// the loop's thread only. All of it is harmless once the client has gone.
class HttpReply {
 public:
  virtual ~HttpReply() = default;

  virtual void send(HttpResponse response) = 0;

  /// Sends the status and headers of a chunked body that `write` continues.
  virtual void begin_stream(HttpResponse head) = 0;
  /// Queues bytes. Returns false once the client has gone.
  virtual bool write(std::string bytes) = 0;
  /// Bytes that are queued and not yet sent. The caller decides how many are too many.
  virtual std::size_t unsent() const = 0;
  virtual void end_stream() = 0;
  /// Drops the connection, so that the client knows that the answer is not whole.
  virtual void abort() = 0;
};

struct HttpServerOptions {
  Address address;                                    ///< Port 0 takes a free one.
  std::size_t max_body_bytes = std::size_t{1} << 20;  ///< Past it, 413 before the body is read.
  /// For all the bodies being read at once, or `max_body_bytes` if that is more. Past it, 503.
  std::size_t max_total_body_bytes = std::size_t{128} << 20;
  std::size_t max_connections = 512;
  /// For a request's headers, for each 16 KB of its body, and for each write to make progress.
  Duration timeout = std::chrono::seconds(10);
  std::filesystem::path certificate;  ///< With `key`, turns TLS on.
  std::filesystem::path key;
  /// Sees each request before its body is read, and may refuse it with a response.
  std::function<std::optional<HttpResponse>(const HttpRequest&)> screen;
};

/// HTTP/1.1 on an event loop. A handler that throws answers 500.
class HttpServer {
 public:
  using Handler = std::function<void(HttpRequest, std::shared_ptr<HttpReply>)>;

  /// Listens at once, or throws.
  HttpServer(EventLoop& loop, HttpServerOptions options, Handler handler);
  /// Stops listening. No handler is called afterwards, but replies that are owed can be sent.
  ~HttpServer();

  std::uint16_t port() const;

  struct Listener;

 private:
  std::shared_ptr<Listener> listener_;
};

/// The answer to `/healthz` or `/metrics`, or nothing for another path.
std::optional<HttpResponse> monitoring_response(const HttpRequest& request);

}  // namespace waybill::net
