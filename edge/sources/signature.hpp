#pragma once

#include <functional>
#include <optional>

#include "edge/sources/source.hpp"
#include "shared/net/http_server.hpp"

namespace waybill::edge {

/// Sees a whole request. If it gives a response, that is the answer and nothing is stored.
using SignatureCheck = std::function<std::optional<net::HttpResponse>(const net::HttpRequest&)>;

/// Reads the webhook keys of a `listen` source. The check is empty if the source has no signing
/// secret. Throws ConfigError.
SignatureCheck configure_signature(const Config& table, const SourceSettings& source);

}  // namespace waybill::edge
