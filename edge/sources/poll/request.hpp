#pragma once

#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "edge/sources/poll/secret.hpp"
#include "edge/sources/source.hpp"
#include "shared/net/http_client.hpp"

namespace waybill::edge {

/// One URL, for one vehicle if the source has any.
struct Endpoint {
  std::string url;  ///< With its placeholders. It may hold a secret, so messages use `label`.
  std::string vehicle;
  std::string label;
};

/// The requests of a `poll` source. In a URL or a header, `{vehicle}` stands for each vehicle's id,
/// and any other `{name}` for a secret.
class PollRequests {
 public:
  /// Throws ConfigError.
  PollRequests(const Config& table, const SourceSettings& source);

  const std::vector<Endpoint>& endpoints() const { return endpoints_; }

  /// Blocks; safe on any thread. A server may echo a request, so each secret that was sent is
  /// overwritten in the response's body.
  Result<net::HttpResponse> fetch(net::HttpClient& client, const Endpoint& endpoint,
                                  const net::Fields& more_headers,
                                  const std::stop_token& stop) const;

 private:
  bool read_placeholders(const Config& table, const Config& text);
  void read_endpoints(const Config& table, const SourceSettings& source, bool vehicle_in_headers);

  std::vector<Endpoint> endpoints_;
  net::Fields headers_;
  std::map<std::string, std::unique_ptr<Secret>> secrets_;
  Duration timeout_;
  std::filesystem::path ca_;
};

/// What may be said of a URL in a message.
std::string_view host_and_port_of(std::string_view url);

/// The headers that ask for a reply only if it differs from this one.
net::Fields conditions_from(const net::Fields& headers);

}  // namespace waybill::edge
