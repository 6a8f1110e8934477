#pragma once

#include "cloud/api/selection.hpp"

namespace waybill::cloud::api {

/// Consecutive rows of a selection. Each has the selected columns, then for GeoJSON the view's
/// `place`, then fields of the page's own.
struct Page {
  pg::Rows rows;
  std::size_t size = 0;               ///< How many of `rows` belong to the page.
  std::vector<std::string> last_key;  ///< Of its last row, if more follow; else empty.
};

/// Up to `most` rows after `selection.after`, and fewer if their bytea columns come to megabytes.
/// With the right index it takes the same time however far in it starts.
Page fetch_page(pg::Connection& db, const Selection& selection, std::size_t most);

}  // namespace waybill::cloud::api
