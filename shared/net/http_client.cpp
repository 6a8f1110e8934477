#include "shared/net/http_client.hpp"

#include <curl/curl.h>
#include <dlfcn.h>
#include <fmt/core.h>

#include <array>
#include <cstdlib>

#include "shared/model/text.hpp"
#include "shared/runtime/command_line.hpp"

namespace waybill::net {
namespace {

/// libcurl brings some thirty libraries and megabytes of resident memory with it. Most gateways
/// never make an HTTP call, so it is loaded by the first client.
class Curl {
  void* library_ = ::dlopen("libcurl.so.4", RTLD_LAZY);

  template <class Function>
  Function* find(const char* name) const {
    void* symbol = library_ != nullptr ? ::dlsym(library_, name) : nullptr;
    if (symbol == nullptr) throw std::runtime_error("HTTP calls need libcurl4, 7.85 or later");
    return reinterpret_cast<Function*>(symbol);
  }

 public:
  decltype(&curl_easy_init) easy_init = find<decltype(curl_easy_init)>("curl_easy_init");
  decltype(&curl_easy_cleanup) easy_cleanup =
      find<decltype(curl_easy_cleanup)>("curl_easy_cleanup");
  decltype(&curl_easy_reset) easy_reset = find<decltype(curl_easy_reset)>("curl_easy_reset");
  decltype(&curl_easy_setopt) easy_setopt = find<decltype(curl_easy_setopt)>("curl_easy_setopt");
  decltype(&curl_easy_perform) easy_perform =
      find<decltype(curl_easy_perform)>("curl_easy_perform");
  decltype(&curl_easy_getinfo) easy_getinfo =
      find<decltype(curl_easy_getinfo)>("curl_easy_getinfo");
  decltype(&curl_easy_nextheader) easy_nextheader =
      find<decltype(curl_easy_nextheader)>("curl_easy_nextheader");
  decltype(&curl_easy_strerror) easy_strerror =
      find<decltype(curl_easy_strerror)>("curl_easy_strerror");
  decltype(&curl_slist_append) slist_append =
      find<decltype(curl_slist_append)>("curl_slist_append");
  decltype(&curl_slist_free_all) slist_free_all =
      find<decltype(curl_slist_free_all)>("curl_slist_free_all");
};

const Curl& curl() {
  static const Curl loaded;
  return loaded;
}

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

using HeaderList = std::unique_ptr<curl_slist, void (*)(curl_slist*)>;

Result<HeaderList> list_headers(const HttpCall& call) {
  // "Expect:" only stops libcurl from sending that header. It would still sign it, and S3 refuse.
  const char* first = call.s3.region.empty() ? "Expect:" : "Accept: */*";
  HeaderList list(curl().slist_append(nullptr, first), curl().slist_free_all);
  for (const auto& [name, value] : call.headers) {
    const std::string line = fmt::format("{}: {}", name, value);
    if (line.find_first_of(std::string_view("\r\n\0", 3)) != std::string::npos) {
      return Error{fmt::format("the header {} holds a line break", quoted(name))};
    }
    curl().slist_append(list.get(), line.c_str());
  }
  return list;
}

/// This machine is always reached directly: a proxy has another loopback, and would see secrets
/// that are allowed over plain HTTP only because they stay here.
void set_proxy(CURL* handle, const HttpCall& call) {
  const char* listed = std::getenv("no_proxy");
  if (listed == nullptr) listed = std::getenv("NO_PROXY");
  std::string direct = listed != nullptr ? listed : "";
  if (direct != "*") direct.insert(0, "localhost,127.0.0.1,127.0.0.0/8,::1,");
  curl().easy_setopt(handle, CURLOPT_NOPROXY, direct.c_str());
  // `run_program` has put the name in capitals. libcurl reads that for HTTPS, but not for HTTP.
  const char* proxy = std::getenv("HTTP_PROXY");
  if (proxy != nullptr && lower_case(call.url).starts_with("http://")) {
    curl().easy_setopt(handle, CURLOPT_PROXY, proxy);
  }
}

void set_request(CURL* handle, const HttpCall& call) {
  curl().easy_setopt(handle, CURLOPT_URL, call.url.c_str());
  curl().easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
  curl().easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
  curl().easy_setopt(handle, CURLOPT_USERAGENT, fmt::format("waybill/{}", version()).c_str());
  curl().easy_setopt(handle, CURLOPT_ACCEPT_ENCODING, "");
  curl().easy_setopt(handle, CURLOPT_TIMEOUT_MS, static_cast<long>(call.timeout.count()));
  curl().easy_setopt(handle, CURLOPT_FOLLOWLOCATION, call.follow_redirects ? 1L : 0L);
  curl().easy_setopt(handle, CURLOPT_MAXREDIRS, 5L);
  if (!call.ca.empty()) {
    curl().easy_setopt(handle, CURLOPT_CAINFO, call.ca.c_str());
    curl().easy_setopt(handle, CURLOPT_CAPATH, nullptr);
  }
  if (call.method == "HEAD") {
    curl().easy_setopt(handle, CURLOPT_NOBODY, 1L);
  } else if (call.method != "GET") {
    curl().easy_setopt(handle, CURLOPT_CUSTOMREQUEST, call.method.c_str());
    curl().easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE,
                       static_cast<curl_off_t>(call.body.size()));
    curl().easy_setopt(handle, CURLOPT_POSTFIELDS, call.body.empty() ? "" : call.body.data());
  }
  if (!call.s3.region.empty()) {
    curl().easy_setopt(handle, CURLOPT_AWS_SIGV4,
                       fmt::format("aws:amz:{}:s3", call.s3.region).c_str());
    curl().easy_setopt(handle, CURLOPT_USERNAME, call.s3.access_key.c_str());
    curl().easy_setopt(handle, CURLOPT_PASSWORD, call.s3.secret_key.c_str());
  }
}

}  // namespace

HttpClient::HttpClient() : curl_(curl().easy_init(), curl().easy_cleanup) {
  if (!curl_) throw std::runtime_error("cannot start libcurl");
}

Result<HttpResponse> HttpClient::send(const HttpCall& call) {
  const auto headers = list_headers(call);
  if (!headers) return headers.error();

  CURL* handle = curl_.get();
  Transfer transfer{call};
  curl().easy_reset(handle);
  set_request(handle, call);
  set_proxy(handle, call);
  curl().easy_setopt(handle, CURLOPT_HTTPHEADER, headers->get());
  curl().easy_setopt(handle, CURLOPT_WRITEFUNCTION, take_body);
  curl().easy_setopt(handle, CURLOPT_WRITEDATA, &transfer);
  curl().easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, check_for_stop);
  curl().easy_setopt(handle, CURLOPT_XFERINFODATA, &transfer);
  curl().easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
  std::array<char, CURL_ERROR_SIZE> detail{};
  curl().easy_setopt(handle, CURLOPT_ERRORBUFFER, detail.data());
  const CURLcode outcome = curl().easy_perform(handle);
  curl().easy_setopt(handle, CURLOPT_ERRORBUFFER, nullptr);
  if (transfer.received > call.max_response_bytes) {
    return Error{
        fmt::format("the response is over the limit of {} bytes", call.max_response_bytes)};
  }
  // These details name a host at most. Others may quote the URL.
  if (outcome == CURLE_PEER_FAILED_VERIFICATION || outcome == CURLE_SSL_CACERT_BADFILE) {
    return Error{"the server's certificate was not accepted: " + quoted(detail.data(), 200)};
  }
  if (outcome != CURLE_OK) return Error{curl().easy_strerror(outcome)};

  long status = 0;
  curl().easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
  transfer.response.status = static_cast<int>(status);
  for (curl_header* header = nullptr;
       (header = curl().easy_nextheader(handle, CURLH_HEADER, -1, header)) != nullptr;) {
    transfer.response.headers.emplace_back(header->name, header->value);
  }
  return std::move(transfer.response);
}

}  // namespace waybill::net
