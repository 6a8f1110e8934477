#pragma once

#include "cloud/api/database_pool.hpp"

namespace waybill::cloud::api {

/// Gives a response the headers that all of this server's have, and counts it. `route` is a label,
/// so it must come from a table and never from the client.
void finish_head(net::HttpResponse& head, const std::string& route);

/// A reply that does `finish_head`, and measures the time until then.
Reply observe(Reply reply, std::string route);

}  // namespace waybill::cloud::api
