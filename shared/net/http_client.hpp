#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "shared/model/result.hpp"
#include "shared/model/time.hpp"
#include "shared/net/http.hpp"

namespace waybill::net {

struct HttpCall {
  std::string method = "GET";
  std::string url;  ///< `http` or `https`.
  Fields headers;
  std::string_view body;
  Duration timeout = std::chrono::seconds(30);
  std::size_t max_response_bytes = std::size_t{64} << 20;  ///< After decompression.
  std::filesystem::path ca;  ///< In place of the system's authorities.
  /// Follows redirects. Leave it off when a header holds a secret, as every header is sent on.
  bool follow_redirects = false;
  /// Signs the call for S3, if `region` is set.
  struct {
    std::string region;
    std::string access_key;
    std::string secret_key;
  } s3;
  /// Takes the body piece by piece, in place of the response. Returning false ends the call.
  std::function<bool(std::string_view)> sink;
  std::stop_token stop;  ///< Ends the call within about a second.
};

/// Blocking HTTP calls, with gzip, over connections that it keeps. One thread at a time.
class HttpClient {
 public:
  HttpClient();

  /// Any status is a response. An error never holds the URL, which may carry a secret.
  Result<HttpResponse> send(const HttpCall& call);

 private:
  std::unique_ptr<void, void (*)(void*)> curl_;
};

}  // namespace waybill::net
