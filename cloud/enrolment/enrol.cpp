#include "cloud/enrolment/enrol.hpp"

#include <fmt/core.h>

#include <array>

#include "cloud/enrolment/account.hpp"
#include "cloud/enrolment/authority.hpp"
#include "cloud/storage/migrations.hpp"
#include "shared/runtime/files.hpp"

namespace waybill::cloud {

namespace fs = std::filesystem;

namespace {

constexpr std::array gateway_files{"edge.toml", "gateway.key", "gateway.crt", "ca.crt"};

std::string edge_config(const std::string& name, const std::string& broker_url) {
  return fmt::format(R"(# Paths start from this file's folder, which also holds the buffer.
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

void write_files(const Applicant& applicant, const Authority& authority, const std::string& url) {
  const auto& [permit, folder] = applicant;
  const std::string key = make_private_key();
  make_private_folder(folder);
  write_file(folder / "gateway.key", key, Access::owner_only);
  write_file(folder / "gateway.crt", authority.certify_client(permit.name, key));
  write_file(folder / "ca.crt", authority.certificate());
  write_file(folder / "edge.toml", edge_config(permit.name, url));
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
    for (const Applicant& applicant : applicants)
      write_files(applicant, authority, mqtt.public_url);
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
