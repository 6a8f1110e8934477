#include "cloud/lake/command.hpp"

#include <fmt/core.h>

#include "cloud/archive/archive_settings.hpp"
#include "cloud/lake/lake_settings.hpp"
#include "cloud/lake/python.hpp"
#include "cloud/settings/settings.hpp"
#include "cloud/stack/process.hpp"
#include "cloud/storage/migrations.hpp"
#include "shared/model/json_writer.hpp"
#include "shared/runtime/log.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::cloud {
namespace {

namespace fs = std::filesystem;

struct BuildArguments {
  fs::path config;
  bool full_refresh = false;
  bool accept = false;
};

/// One build. Its paths are absolute.
struct Job {
  std::string run_id;
  fs::path config;
  std::string archive;
  LakeSettings lake;
  BuildArguments arguments;

  fs::path result_file() const { return lake.folder / "result.json"; }
};

std::string random_uuid() {
  const std::string hex = random_secret();
  return fmt::format("{}-{}-4{}-8{}-{}", hex.substr(0, 8), hex.substr(8, 4), hex.substr(12, 3),
                     hex.substr(15, 3), hex.substr(18, 12));
}

std::string locate_archive(const Config& file) {
  const ArchiveSettings archive = read_archive_settings(file);
  if (archive.bucket) return "s3://" + archive.bucket->name + "/" + archive.bucket->prefix;
  if (archive.folder.empty()) file["archive"]["location"].fail("the lake needs an archive");
  return fs::absolute(archive.folder).lexically_normal();
}

Job plan(const Settings& settings, const BuildArguments& arguments) {
  Job job{random_uuid(), fs::absolute(arguments.config), locate_archive(settings.file),
          read_lake_settings(settings.file, LineageToken::read), arguments};
  const auto settle = [](fs::path& path, const fs::path& usual) {
    path = fs::absolute(path.empty() ? usual : path).lexically_normal();
  };
  settle(job.lake.folder, job.config.parent_path() / "lake");
  settle(job.lake.environment, job.lake.folder / "environment");
  settle(job.lake.lineage_file, job.lake.folder / "lineage.jsonl");
  if (job.lake.folder / "" == fs::path(job.archive) / "") {
    settings.file["lake"]["folder"].fail("must not be the archive's folder");
  }
  return job;
}

void write(JsonWriter& json, const std::string& text) {
  json.value(text);
}

void write(JsonWriter& json, const SilenceLimit& limit) {
  json.raw(limit ? std::to_string(*limit / std::chrono::seconds(1)) : "null");
}

void write(JsonWriter& json, const std::vector<std::string>& texts) {
  json.begin_array();
  for (const std::string& text : texts) json.value(text);
  json.end_array();
}

template <class Value>
void write(JsonWriter& json, const std::map<std::string, Value>& table) {
  json.begin_object();
  for (const auto& [name, value] : table) write(json.key(name), value);
  json.end_object();
}

/// As waybill_lake/job.py reads it.
std::string describe_job(const Job& job) {
  const LakeSettings& lake = job.lake;
  std::string text;
  JsonWriter json(text);
  json.begin_object().field("run_id", job.run_id).field("version", version());
  json.field("program", program_path().string()).field("config", job.config.string());
  json.field("archive", job.archive).field("folder", lake.folder.string());
  json.field("result_file", job.result_file().string()).field("memory_bytes", lake.memory_bytes);
  json.field("full_refresh", job.arguments.full_refresh).field("accept", job.arguments.accept);
  json.field("max_wait_s", lake.max_wait / std::chrono::seconds(1));
  write(json.key("modes"), lake.modes);
  write(json.key("lines"), lake.lines);
  write(json.key("feed_freshness_s"), lake.feed_freshness);
  write(json.key("freshness_s"), lake.freshness);
  write(json.key("owners"), lake.owners);
  json.field("lineage_file", lake.lineage_file.string());
  json.field("lineage_namespace", lake.lineage_namespace);
  json.field("lineage_url", lake.lineage_url).field("lineage_token", lake.lineage_token);
  json.end_object();
  return text;
}

/// The marts come from the archive alone, so a database that is away does not hold them up.
void record(const Settings& settings, const char* sql, const std::vector<pg::Parameter>& values) {
  try {
    open_database(settings.postgres_url).execute(sql, values);
  } catch (const std::runtime_error& error) {
    log::warn("cannot record this build, or alert about it: {}", error.what());
  }
}

int build(const BuildArguments& arguments) {
  const Settings settings = read_settings(Config::load(arguments.config));
  const Job job = plan(settings, arguments);
  const auto finish = [&](const std::string& result) {
    record(settings, "SELECT finish_lake_run($1, $2)", {job.run_id, result});
  };
  Descriptor lock;
  try {
    lock = hold_folder(job.lake.folder);
    record(settings, "SELECT start_lake_run($1)", {job.run_id});
    fs::remove(job.result_file());
    const int status = LakePython(job.lake.environment).run(describe_job(job));
    if (!fs::exists(job.result_file())) {
      throw std::runtime_error("the lake's Python " + describe_exit(status));
    }
    finish(read_file(job.result_file()));
    return status == 0 ? 0 : 1;
  } catch (const std::runtime_error& error) {
    std::string result;
    JsonWriter(result).begin_object().field("error", error.what()).end_object();
    finish(result);
    throw;
  }
}

int keep_deadline(const Settings& settings, Time since) {
  pg::Connection db = open_database(settings.postgres_url);
  if (db.execute("SELECT lake_met_deadline($1)", {since})[0][0].flag()) return 0;
  log::error("no lake build has published the marts since {}", format_time(since));
  return 1;
}

}  // namespace

void define_lake(Command program) {
  const Command lake = program.subcommand("lake", "Make tested tables of the archive");

  const Command builder =
      lake.subcommand("build", "Land the archive as Parquet, model it, check it and publish marts");
  auto& arguments = builder.arguments<BuildArguments>();
  builder.flag("--full-refresh", arguments.full_refresh,
               "Compute every model anew from the raw Parquet");
  builder.flag("--accept", arguments.accept,
               "Publish even if checks fail, and let those failures pass from now on");
  // The file's own path is needed, for `waybill archive`.
  builder.option("--config", arguments.config, "The waybill.toml that names the archive")
      .from_environment("WAYBILL_CONFIG")
      .required();
  builder.action([&arguments] { return build(arguments); });

  const Command deadline =
      lake.subcommand("deadline", "Alert and fail, unless the marts were published since a time");
  auto& since = deadline.arguments<std::optional<Time>>();
  deadline.option("--since", since, "When the build was due to start").required();
  action_with_settings(deadline, [&](const Settings& settings) {
    return keep_deadline(settings, since.value_or(Time{}));
  });
}

}  // namespace waybill::cloud
