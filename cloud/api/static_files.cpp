#include "cloud/api/static_files.hpp"

#include "shared/runtime/files.hpp"
#include "shared/runtime/log.hpp"

namespace waybill::cloud::api {
namespace {

namespace fs = std::filesystem;

std::string content_type(const fs::path& file) {
  static const std::map<std::string, std::string> types{
      {".css", "text/css"},       {".html", "text/html; charset=utf-8"},
      {".js", "text/javascript"}, {".json", "application/json"},
      {".svg", "image/svg+xml"},  {".txt", "text/plain; charset=utf-8"},
      {".woff2", "font/woff2"}};
  const auto found = types.find(file.extension().string());
  return found == types.end() ? "application/octet-stream" : found->second;
}

/// A style may take its tiles, fonts and sprites from any host, so data may come from any that has
/// TLS. Scripts never may.
std::string map_sources(std::string_view style) {
  if (style.empty()) return "";
  const std::size_t origin_end = style.find_first_of("/?#;,", std::string_view("https://").size());
  return " https: " + std::string(style.substr(0, origin_end));
}

}  // namespace

StaticFiles::StaticFiles(const fs::path& folder, std::string_view map_style)
    : policy_(
          "default-src 'none'; script-src 'self'; worker-src 'self'; style-src 'self'; "
          "font-src 'self'; img-src 'self' data: blob:; base-uri 'none'; form-action 'none'; "
          "frame-ancestors 'none'; connect-src 'self'" +
          map_sources(map_style)) {
  if (!fs::is_directory(folder)) {
    log::warn("api: there is no dashboard in {}: `make build` puts it there", folder.string());
    return;
  }
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (!entry.is_regular_file()) continue;
    files_["/" + entry.path().lexically_relative(folder).string()] = read_file(entry.path());
  }
}

net::HttpResponse StaticFiles::respond(const net::HttpRequest& request) const {
  const std::string name =
      request.path.find('.') == std::string::npos ? "/index.html" : request.path;
  auto file = files_.find(name);
  if (file == files_.end()) {
    return net::error_response(404,
                               files_.empty() ? "the dashboard is not installed" : "no such file");
  }
  // What is under /assets/ is named by its content.
  const bool lasts = name.starts_with("/assets/");
  net::Fields headers{{"Content-Type", content_type(name)},
                      {"Cache-Control", lasts ? "max-age=31536000, immutable" : "no-cache"},
                      {"Content-Security-Policy", policy_},
                      {"Vary", "Accept-Encoding"}};
  const auto accepted = net::find_field(request.headers, "Accept-Encoding").value_or("");
  if (const auto packed = files_.find(name + ".gz");
      packed != files_.end() && accepted.find("gzip") != std::string_view::npos) {
    file = packed;
    headers.emplace_back("Content-Encoding", "gzip");
  }
  return {200, std::move(headers), file->second};
}

}  // namespace waybill::cloud::api
