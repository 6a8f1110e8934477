#include "shared/net/http_message.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>

namespace waybill::net {
namespace {

namespace http = boost::beast::http;
using boost::beast::error_code;
using BeastText = boost::beast::string_view;

Fields parse_query(std::string query) {
  std::ranges::replace(query, '+', ' ');
  Fields fields;
  for (std::string_view rest = query; !rest.empty();) {
    const std::string_view pair = rest.substr(0, rest.find('&'));
    rest.remove_prefix(std::min(pair.size() + 1, rest.size()));
    const std::size_t equals = std::min(pair.find('='), pair.size());
    if (equals == 0) continue;
    fields.emplace_back(url_decode(pair.substr(0, equals)),
                        url_decode(pair.substr(std::min(equals + 1, pair.size()))));
  }
  return fields;
}

}  // namespace

class RequestReader::Parser : public http::basic_parser<true> {
 public:
  HttpRequest request;
  std::size_t max_body_bytes = 0;

 private:
  void on_request_impl(http::verb, BeastText method, BeastText target, int, error_code&) override {
    request.method = method;
    const std::size_t mark = target.find('?');
    request.path = target.substr(0, mark);
    if (mark != BeastText::npos) request.query = parse_query(target.substr(mark + 1));
  }
  void on_field_impl(http::field, BeastText name, BeastText value, error_code&) override {
    request.headers.emplace_back(name, value);
  }
  void on_body_init_impl(const boost::optional<std::uint64_t>& size, error_code&) override {
    request.body.reserve(size.value_or(0));  // Pages cost nothing until bytes arrive for them.
  }
  std::size_t on_body_impl(BeastText bytes, error_code&) override {
    request.body.append(bytes.data(), bytes.size());
    return bytes.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t, BeastText bytes, error_code& error) override {
    return on_body_impl(bytes, error);
  }
  void on_response_impl(int, BeastText, int, error_code&) override {}
  void on_header_impl(error_code&) override {}
  void on_chunk_header_impl(std::uint64_t, BeastText, error_code&) override {}
  void on_finish_impl(error_code&) override {}
};

RequestReader::RequestReader(std::size_t max_body_bytes) : parser_(std::make_unique<Parser>()) {
  parser_->header_limit(max_header_bytes);
  parser_->body_limit(max_body_bytes);
  parser_->max_body_bytes = max_body_bytes;
}

RequestReader::~RequestReader() = default;

std::optional<HttpResponse> RequestReader::feed(std::string_view& input) {
  const bool had_headers = has_headers();
  error_code error;
  while (!error && !input.empty() && !is_whole() && had_headers == has_headers()) {
    input.remove_prefix(parser_->put(boost::asio::const_buffer(input.data(), input.size()), error));
  }
  if (error == http::error::body_limit) {
    return error_response(
        413, fmt::format("the body is over the limit of {} bytes", parser_->max_body_bytes));
  }
  if (error == http::error::header_limit ||
      (error == http::error::need_more && input.size() > max_header_bytes)) {
    return error_response(431, fmt::format("the headers are over {} bytes", max_header_bytes));
  }
  if (error && error != http::error::need_more) {
    return error_response(400, "the request is not HTTP/1.1: " + error.message());
  }
  return std::nullopt;
}

bool RequestReader::has_headers() const {
  return parser_->is_header_done();
}
bool RequestReader::is_whole() const {
  return parser_->is_done();
}
HttpRequest& RequestReader::request() {
  return parser_->request;
}
bool RequestReader::keep_alive() const {
  return parser_->keep_alive();
}

std::string response_head(const HttpResponse& response, std::optional<std::size_t> body_bytes) {
  const std::string_view reason = http::obsolete_reason(http::int_to_status(response.status));
  std::string head = fmt::format("HTTP/1.1 {} {}\r\n", response.status, reason);
  for (const auto& [name, value] : response.headers) {
    std::string line = fmt::format("{}: {}", name, value);
    std::ranges::replace_if(line, [](char c) { return c == '\r' || c == '\n' || c == '\0'; }, ' ');
    head += line + "\r\n";
  }
  if (!body_bytes) return head + "Transfer-Encoding: chunked\r\n\r\n";
  if (response.status == 204 || response.status == 304) return head + "\r\n";
  return head + fmt::format("Content-Length: {}\r\n\r\n", *body_bytes);
}

std::string chunk_of(std::string_view bytes) {
  return fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes);
}

}  // namespace waybill::net
