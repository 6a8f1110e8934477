#include "cloud/archive/archive_stage.hpp"

#include "cloud/archive/object.hpp"
#include "cloud/archive/registry.hpp"
#include "cloud/stages/progress.hpp"
#include "cloud/stages/runner.hpp"
#include "cloud/storage/migrations.hpp"
#include "shared/runtime/log.hpp"
#include "shared/runtime/metrics.hpp"

namespace waybill::cloud {
namespace {

constexpr const char* stage_name = "archive";

class Archiver final : public Stage {
 public:
  explicit Archiver(ObjectStore& store) : store_(store), registry_(store) {}

  void process(const Turn& turn) override {
    registry_.copy(turn.db);  // First, so that no shipment is there without its enrolment.
    for (const Object& object : make_objects(turn.messages)) {
      store_.put(object.name, object.bytes);
      objects_.add();
      bytes_.add(static_cast<double>(object.bytes.size()));
    }
    is_awaited_ = false;
  }

  void tick(pg::Connection& db) override {
    registry_.copy(db);
    const std::int64_t requests = db.execute("TABLE archive_requests")[0][0].integer();
    is_awaited_ = requests_ && requests != *requests_;
    requests_ = requests;
  }

  bool is_awaited() const override { return is_awaited_; }

 private:
  ObjectStore& store_;
  RegistryCopier registry_;
  std::optional<std::int64_t> requests_;
  bool is_awaited_ = false;
  metrics::Counter objects_{"waybill_archive_objects_total", "Objects of shipments or corrections"};
  metrics::Counter bytes_{"waybill_archive_bytes_total", "Bytes of those objects"};
};

}  // namespace

void run_archive(const Settings& settings, std::stop_token stop) {
  const ArchiveSettings archive = read_archive_settings(settings.file);
  const auto store = open_archive(settings.file);
  if (!archive.bucket) std::filesystem::create_directories(archive.folder);
  run_stage(settings,
            {.name = stage_name,
             .topics = {topics::raw, topics::corrections},
             .make = [&] { return std::make_unique<Archiver>(*store); },
             .max_bytes = std::size_t{16} << 20,
             .max_messages = 100'000,
             .linger = archive.interval},
            std::move(stop));
}

bool bring_archive_up_to_date(const Settings& settings) {
  try {
    pg::Connection db = open_database(settings.postgres_url);
    kafka::Admin admin(settings.kafka);
    wait_for_stage(db, stage_name, ends_of(admin, {topics::raw, topics::corrections}),
                   [&] { db.execute("UPDATE archive_requests SET requests = requests + 1"); });
    return true;
  } catch (const std::runtime_error& error) {
    log::warn("the newest shipments may not be in the archive yet: {}", error.what());
    return false;
  }
}

}  // namespace waybill::cloud
