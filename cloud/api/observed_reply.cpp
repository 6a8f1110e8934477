#include "cloud/api/observed_reply.hpp"

#include "shared/runtime/metrics.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::cloud::api {
namespace {

class ObservedReply : public net::HttpReply {
 public:
  ObservedReply(Reply reply, std::string route)
      : reply_(std::move(reply)), route_(std::move(route)) {}

  void send(net::HttpResponse response) override { reply_->send(finished(std::move(response))); }
  void begin_stream(net::HttpResponse head) override {
    reply_->begin_stream(finished(std::move(head)));
  }
  bool write(std::string bytes) override { return reply_->write(std::move(bytes)); }
  std::size_t unsent() const override { return reply_->unsent(); }
  void end_stream() override { reply_->end_stream(); }
  void abort() override { reply_->abort(); }

 private:
  net::HttpResponse finished(net::HttpResponse head) const {
    finish_head(head, route_);
    metrics::Delays("waybill_api_response_seconds", "From a request to the start of its answer",
                    {{"route", route_}})
        .observe(std::chrono::duration<double>(boot_clock() - began_).count());
    return head;
  }

  Reply reply_;
  std::string route_;
  Duration began_ = boot_clock();
};

}  // namespace

void finish_head(net::HttpResponse& head, const std::string& route) {
  static const net::Fields defaults{
      {"Cache-Control", "no-store"},
      {"Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'"},
      {"X-Content-Type-Options", "nosniff"},
      {"Referrer-Policy", "strict-origin"}};
  for (const auto& field : defaults) {
    if (!net::find_field(head.headers, field.first)) head.headers.push_back(field);
  }
  metrics::Counter("waybill_api_requests_total", "Requests answered",
                   {{"route", route}, {"status", std::to_string(head.status)}})
      .add();
}

Reply observe(Reply reply, std::string route) {
  return std::make_shared<ObservedReply>(std::move(reply), std::move(route));
}

}  // namespace waybill::cloud::api
