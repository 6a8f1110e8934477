#pragma once

#include "cloud/api/api_settings.hpp"
#include "cloud/api/live_stream.hpp"
#include "cloud/api/static_files.hpp"
#include "cloud/settings/settings.hpp"

namespace waybill::cloud::api {

/// Sends each request to what answers it. For the loop's thread; its arguments must outlive it.
class Router {
 public:
  Router(EventLoop& loop, const Settings& settings, const ApiSettings& api);

  /// Refuses, before its body is read, a request that its token does not allow. Only the
  /// dashboard's files, `/healthz` and `/metrics` need none, and only an admin's may be no GET.
  std::optional<net::HttpResponse> screen(const net::HttpRequest& request) const;
  /// Precondition: the request has passed `screen`.
  void handle(net::HttpRequest request, Reply reply);

 private:
  void handle_api(net::HttpRequest request, Reply reply);
  void list(const Resource& resource, net::Fields query, Reply reply);
  net::HttpResponse describe_session(const net::HttpRequest& request) const;

  EventLoop& loop_;
  const Settings& settings_;
  const ApiSettings& api_;
  StaticFiles files_;
  Views views_;
  LiveStream stream_;
  DatabasePool pool_;
};

}  // namespace waybill::cloud::api
