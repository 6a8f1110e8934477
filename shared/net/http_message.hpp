#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "shared/net/http_server.hpp"

// HTTP/1.1 requests from bytes and responses to bytes, with no I/O.
namespace waybill::net {

inline constexpr std::size_t max_header_bytes = 16 << 10;

/// Reads one request.
class RequestReader {
 public:
  explicit RequestReader(std::size_t max_body_bytes);
  ~RequestReader();

  /// Takes what it can from the front of `input`, stopping once at the end of the headers. Gives
  /// the refusal, if the request is malformed or too large.
  std::optional<HttpResponse> feed(std::string_view& input);

  bool has_headers() const;
  bool is_whole() const;

  // These need the headers.
  HttpRequest& request();
  bool keep_alive() const;

 private:
  class Parser;
  std::unique_ptr<Parser> parser_;
};

/// The status line and headers. With no `body_bytes` the body is chunked.
std::string response_head(const HttpResponse& response, std::optional<std::size_t> body_bytes);

/// One piece of a chunked body. An empty one ends it.
std::string chunk_of(std::string_view bytes);

}  // namespace waybill::net
