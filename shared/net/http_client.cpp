#include "shared/net/http_client.hpp"

#include <curl/curl.h>
#include <fmt/core.h>

#include "shared/model/text.hpp"
#include "shared/runtime/command_line.hpp"

namespace waybill::net {
namespace {

struct Transfer {
  const HttpCall& call;
  HttpResponse response;
  std::size_t received = 0;
};

std::size_t take_body(char* data, std::size_t, std::size_t size, void* state) {
  auto& transfer = *static_cast<Transfer*>(state);
  transfer.received += size;
  if (transfer.received > transfer.call.max_response_bytes) return 0;
  if (transfer.call.sink) return transfer.call.sink({data, size}) ? size : 0;
  transfer.response.body.append(data, size);
  return size;
}

int check_for_stop(void* state, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return static_cast<Transfer*>(state)->call.stop.stop_requested() ? 1 : 0;
}

using HeaderList = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

Result<HeaderList> list_headers(const HttpCall& call) {
  // "Expect:" only stops libcurl from sending that header. It would still sign it, and S3 refuse.
  const char* first = call.s3.region.empty() ? "Expect:" : "Accept: */*";
  HeaderList list(curl_slist_append(nullptr, first), curl_slist_free_all);
  for (const auto& [name, value] : call.headers) {
    const std::string line = fmt::format("{}: {}", name, value);
    if (line.find_first_of(std::string_view("\r\n\0", 3)) != std::string::npos) {
      return Error{fmt::format("the header {} holds a line break", quoted(name))};
    }
    curl_slist_append(list.get(), line.c_str());
  }
  return list;
}

void set_request(CURL* curl, const HttpCall& call) {
  curl_easy_setopt(curl, CURLOPT_URL, call.url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_USERAGENT, fmt::format("waybill/{}", version()).c_str());
  curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "");
  curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, static_cast<long>(call.timeout.count()));
  curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, call.follow_redirects ? 1L : 0L);
  curl_easy_setopt(curl, CURLOPT_MAXREDIRS, 5L);
  if (!call.ca.empty()) {
    curl_easy_setopt(curl, CURLOPT_CAINFO, call.ca.c_str());
    curl_easy_setopt(curl, CURLOPT_CAPATH, nullptr);
  }
  if (call.method == "HEAD") {
    curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
  } else if (call.method != "GET") {
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, call.method.c_str());
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(call.body.size()));
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, call.body.empty() ? "" : call.body.data());
  }
  if (!call.s3.region.empty()) {
    curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, fmt::format("aws:amz:{}:s3", call.s3.region).c_str());
    curl_easy_setopt(curl, CURLOPT_USERNAME, call.s3.access_key.c_str());
    curl_easy_setopt(curl, CURLOPT_PASSWORD, call.s3.secret_key.c_str());
  }
}

}  // namespace

HttpClient::HttpClient() : curl_(curl_easy_init(), curl_easy_cleanup) {
  if (!curl_) throw std::runtime_error("cannot start libcurl");
}

Result<HttpResponse> HttpClient::send(const HttpCall& call) {
  const auto headers = list_headers(call);
  if (!headers) return headers.error();

  CURL* curl = curl_.get();
  Transfer transfer{call};
  curl_easy_reset(curl);
  set_request(curl, call);
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers->get());
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, check_for_stop);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  const CURLcode outcome = curl_easy_perform(curl);
  if (transfer.received > call.max_response_bytes) {
    return Error{
        fmt::format("the response is over the limit of {} bytes", call.max_response_bytes)};
  }
  if (outcome != CURLE_OK) return Error{curl_easy_strerror(outcome)};

  long status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  transfer.response.status = static_cast<int>(status);
  for (curl_header* header = nullptr;
       (header = curl_easy_nextheader(curl, CURLH_HEADER, -1, header)) != nullptr;) {
    transfer.response.headers.emplace_back(header->name, header->value);
  }
  return std::move(transfer.response);
}

}  // namespace waybill::net
