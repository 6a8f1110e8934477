#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "shared/net/http_server.hpp"

namespace waybill::cloud::api {

/// The dashboard's files, read once. A request can name only what is in this table, never a path.
class StaticFiles {
 public:
  /// `map_style` is the URL of the base map, if any, which the page is then allowed to fetch.
  StaticFiles(const std::filesystem::path& folder, std::string_view map_style);

  /// A path with no dot is one of the dashboard's pages.
  net::HttpResponse respond(const net::HttpRequest& request) const;

 private:
  std::map<std::string, std::string> files_;
  std::string policy_;
};

}  // namespace waybill::cloud::api
