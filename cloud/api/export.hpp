#pragma once

#include "cloud/api/database_pool.hpp"
#include "cloud/api/selection.hpp"

namespace waybill::cloud::api {

/// Sends all of a selection as CSV or GeoJSON, a page at a time and no faster than the client
/// reads. It holds no connection between pages, so a row that changes meanwhile appears as it was
/// when its page was read. A failure part-way drops the connection. Call it on the loop's thread.
void start_export(EventLoop& loop, DatabasePool& pool, Selection selection, Reply reply);

}  // namespace waybill::cloud::api
