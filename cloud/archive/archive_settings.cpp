#include "cloud/archive/archive_settings.hpp"

#include "shared/model/text.hpp"

namespace waybill::cloud {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view s3_scheme = "s3://";

std::optional<Duration> read_retention(const Config& setting) {
  if (!setting) return std::nullopt;
  // A bare number is seconds, and whoever writes 365 or 3650 means days.
  if (parse_number(setting.text())) setting.fail("needs a unit, as in \"90d\"");
  if (setting.duration() < 1h) {
    setting.fail("must be an hour or more; leave it out to keep everything");
  }
  return setting.duration();
}

std::string read_endpoint(const Config& setting) {
  std::string endpoint = setting.text_or("");
  while (endpoint.ends_with('/')) endpoint.pop_back();
  const bool is_web = endpoint.starts_with("https://") || endpoint.starts_with("http://");
  if (!is_web || endpoint.find_first_of("/?#@ ", endpoint.find("//") + 2) != std::string::npos) {
    setting.fail("give the S3 server without a path, as in \"https://s3.eu-west-1.amazonaws.com\"");
  }
  return endpoint;
}

Bucket read_bucket(const Config& table, std::string_view path) {
  Bucket bucket{.endpoint = read_endpoint(table["endpoint"]),
                .region = table["region"].text_or("us-east-1"),
                .ca = table["ca"].path_or({})};
  if (!is_plain_name(bucket.region)) table["region"].fail("is not the name of a region");
  do {
    const std::string_view part = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(path.size(), part.size() + 1));
    if (!is_plain_name(part)) {
      table["location"].fail(
          "give \"s3://bucket\" or \"s3://bucket/prefix\", in letters, digits, '.', '_' and '-'");
    }
    if (bucket.name.empty()) {
      bucket.name = part;
    } else {
      bucket.prefix.append(part).push_back('/');
    }
  } while (!path.empty());

  for (const std::string secret : {"access_key", "secret_key"}) {
    const Config in_file = table[secret + "_file"];
    const Config in_environment = table[secret + "_env"];
    if (!in_file && !in_environment) in_file.fail("a bucket needs this, or " + secret + "_env");
  }
  return bucket;
}

}  // namespace

ArchiveSettings read_archive_settings(const Config& file) {
  const Config table = file["archive"];
  ArchiveSettings settings{.retention = read_retention(table["retention"]),
                           .postgres_retention = read_retention(file["postgres"]["retention"])};
  const Config location = table["location"];
  const std::string place = location.text_or("");
  if (lower_case(place).starts_with(s3_scheme)) {
    settings.bucket = read_bucket(table, std::string_view(place).substr(s3_scheme.size()));
  } else if (place.find("://") != std::string::npos || (location && place.empty())) {
    location.fail("give a folder, or \"s3://bucket/prefix\"");
  } else if (table["endpoint"]) {
    location.fail("must be \"s3://bucket/prefix\" when there is an endpoint");
  } else {
    settings.folder = location.path_or({});
  }

  settings.interval = table["interval"].duration_or(settings.interval);
  if (settings.interval < 100ms || settings.interval > 1h) {
    table["interval"].fail("must be from 100ms to 1h");
  }
  if (const Config mappings = file["mappings"]) {
    for (const Config& source : mappings.members()) settings.mappings[source.key()] = source.path();
  }
  return settings;
}

}  // namespace waybill::cloud
