#include "cloud/enrolment/enrol.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <system_error>

#include "cloud/enrolment/account.hpp"
#include "cloud/enrolment/authority.hpp"
#include "cloud/storage/migrations.hpp"
#include "shared/runtime/files.hpp"

namespace waybill::cloud {

namespace fs = std::filesystem;

namespace {

constexpr std::array gateway_files{"edge.toml", "gateway.key", "gateway.crt", "ca.crt"};

std::string edge_config(const std::string& name, const std::string& broker_url) {
  return fmt::format(R"(# Paths start from this file's folder.
gateway = {}

[broker]
url = {}
ca = "ca.crt"
certificate = "gateway.crt"
key = "gateway.key"

# Add each source below, then run: waybill-edge run --config edge.toml
)",
                     toml_string(name), toml_string(broker_url));
}

void record(pg::Connection& db, const Permit& permit) {
  const pg::Rows added = db.execute(
      "INSERT INTO gateways (name, vehicles, feeds) VALUES ($1, $2::text[], $3::text[]) "
      "ON CONFLICT DO NOTHING",
      {permit.name, permit.vehicles, permit.feeds});
  if (added.affected() == 1) return;
  const bool revoked =
      db.execute("SELECT revoked_at IS NOT NULL FROM gateways WHERE name = $1", {permit.name})[0][0]
          .flag();
  throw ConfigError(fmt::format(
      "gateway {} {}", permit.name,
      revoked ? "was revoked, and its old certificate would work again: choose a new name"
              : "is already enrolled: choose a new name, or change it with `waybill gateway set`"));
}

/// For a whole fleet, one `syncfs` at the end is many times quicker than a flush for each file.
void write_unflushed(const fs::path& file, std::string_view text, Access access) {
  const Descriptor output =
      open_file(file, O_WRONLY | O_CREAT | O_EXCL, access == Access::owner_only ? 0600 : 0644);
  errno = ENOSPC;  // What a short write means.
  if (write(output.get(), text.data(), text.size()) != std::ssize(text)) {
    throw std::system_error(errno, std::generic_category(), file.string());
  }
}

void write_files(std::span<const Applicant> applicants, const Authority& authority,
                 const std::string& url) {
  const bool is_fleet = applicants.size() > 1;
  const auto put = is_fleet ? write_unflushed : write_file;
  for (const auto& [permit, folder] : applicants) {
    const std::string key = make_private_key();
    make_private_folder(folder);
    put(folder / "gateway.key", key, Access::owner_only);
    put(folder / "gateway.crt", authority.certify_client(permit.name, key), Access::everyone);
    put(folder / "ca.crt", authority.certificate(), Access::everyone);
    put(folder / "edge.toml", edge_config(permit.name, url), Access::everyone);
  }
  if (is_fleet && syncfs(open_file(applicants.front().folder, O_RDONLY).get()) < 0) {
    throw std::system_error(errno, std::generic_category(), applicants.front().folder.string());
  }
}

}  // namespace

void enrol(const Settings& settings, std::span<const Applicant> applicants) {
  const MqttSettings& mqtt = settings.mqtt;
  if (mqtt.ca.empty() || mqtt.ca_key.empty() || mqtt.public_url.empty()) {
    throw ConfigError("to enrol a gateway, set url, ca and ca_key under [mqtt]");
  }
  const Authority authority(mqtt.ca, mqtt.ca_key);

  pg::Connection db = open_database(settings.postgres_url);
  pg::Transaction transaction(db);
  for (const auto& [permit, folder] : applicants) {
    record(db, permit);
    for (const char* name : gateway_files) {
      if (fs::exists(folder / name)) {
        throw ConfigError(fmt::format("{} exists: give each gateway a folder of its own",
                                      (folder / name).string()));
      }
    }
  }
  try {
    write_files(applicants, authority, mqtt.public_url);
    transaction.commit();
  } catch (const std::exception&) {
    std::error_code not_written;
    for (const Applicant& applicant : applicants) {
      for (const char* name : gateway_files) fs::remove(applicant.folder / name, not_written);
    }
    throw;
  }
}

}  // namespace waybill::cloud
