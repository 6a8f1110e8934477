#include "cloud/archive/command.hpp"

#include <algorithm>
#include <fstream>
#include <set>
#include <sstream>

#include "cloud/archive/archive_stage.hpp"
#include "cloud/archive/contents.hpp"
#include "cloud/archive/payloads.hpp"
#include "cloud/archive/reader.hpp"
#include "cloud/archive/record_lines.hpp"
#include "cloud/archive/registry.hpp"
#include "cloud/unpack/routing.hpp"
#include "shared/model/text.hpp"
#include "shared/runtime/files.hpp"
#include "shared/runtime/log.hpp"

namespace waybill::cloud {
namespace {

namespace fs = std::filesystem;

struct Arguments {
  Scope scope;
  std::vector<std::string> objects;
  fs::path objects_file;
  fs::path except_file;
  fs::path out;
  bool records = false;
};

bool is_correction(std::string_view name) {
  return name.starts_with(shelves::corrections);
}

std::set<std::string> read_names(const fs::path& file) {
  std::set<std::string> names;
  if (file.empty()) return names;
  std::istringstream lines(read_file(file == "-" ? "/dev/stdin" : file));
  for (std::string line; std::getline(lines, line);) {
    if (!trim(line).empty()) names.emplace(trim(line));
  }
  return names;
}

/// Shipments in order, then corrections in order.
std::vector<std::string> choose(const Settings& settings, ObjectStore& store,
                                const Arguments& arguments) {
  arguments.scope.check();
  std::vector<std::string> names;
  if (arguments.objects.empty() && arguments.objects_file.empty()) {
    bring_archive_up_to_date(settings);
    names = list_shipments(store, arguments.scope);
    std::ranges::move(list_corrections(store, arguments.scope), std::back_inserter(names));
  } else {
    std::set<std::string> named = read_names(arguments.objects_file);
    named.insert(arguments.objects.begin(), arguments.objects.end());
    for (const std::string& name : named) {
      if (!start_of_object(name)) {
        throw ConfigError(quoted(name) + " is not a name that `waybill archive list` prints");
      }
    }
    names.assign(named.begin(), named.end());
    std::ranges::stable_partition(names, std::not_fn(is_correction));
  }
  const std::set<std::string> seen = read_names(arguments.except_file);
  std::erase_if(names, [&](const std::string& name) { return seen.contains(name); });
  return names;
}

int list(const Settings& settings, const Arguments& arguments) {
  std::string lines;
  for (const std::string& name : choose(settings, *open_archive(settings.file), arguments)) {
    lines += name + "\n";
  }
  print_bytes(lines);
  return 0;
}

int verify(const Settings& settings, const Arguments& arguments) {
  const auto store = open_archive(settings.file);
  ArchiveReader reader(*store);
  for (const std::string& name : choose(settings, *store, arguments)) reader.open(name);
  for (const std::string& name : list_objects(*store, shelves::registry)) reader.open(name);
  print_bytes(fmt::format("objects: {}, damaged: {}\n", reader.opened(), reader.damaged()));
  return reader.damaged() == 0 ? 0 : 1;
}

/// Leaves what unpack admitted, and the rejects. A correction holds only what was admitted.
void keep_admitted(Batch& batch, const Provenance& provenance, const Enrolment& enrolment) {
  if (check_gateway(enrolment, provenance)) return batch.records.clear();
  std::vector<Reject> rejects = std::exchange(batch.records.rejects, {});
  Tally tally;
  screen(batch, RunId::none, {provenance, enrolment, [](const kafka::Outgoing&) {}, tally});
  batch.records.rejects = std::move(rejects);
}

std::size_t export_records(ArchiveReader& reader, const std::vector<std::string>& names,
                           const EnrolmentHistory& history, const Scope& scope) {
  std::size_t unopened = 0;
  for (const std::string& name : names) {
    for (const kafka::Message& message : reader.open(name)) {
      const auto print = [&](const Provenance& from, const wire::Parcel& parcel, Batch& batch) {
        Origin origin{.provenance = from, .run = parcel.run, .object = name};
        if (is_correction(name)) {
          origin.corrected_at = message.timestamp;
        } else {
          keep_admitted(batch, from, history.at(from));
        }
        print_records(batch, origin);
      };
      unopened += for_each_batch(message, scope, wire::RawCopies::skip, print);
    }
  }
  return unopened;
}

/// Writes each payload to a file of its own, whose names sort by time within a source.
class PayloadFolder {
 public:
  explicit PayloadFolder(fs::path root) : root_(std::move(root)) {
    if (fs::exists(root_) && !fs::is_empty(root_)) {
      throw ConfigError("--out: " + root_.string() + " is not empty");
    }
  }

  void add(const std::string& gateway, const std::string& source, const RawCopy& copy) {
    const fs::path folder = root_ / gateway / (is_plain_name(source) ? source : "_");
    fs::create_directories(folder);
    std::string time = format_time(copy.accepted_at);
    std::erase(time, ':');
    const fs::path file = folder / fmt::format("{}-{:09}", time, ++count_);
    if (!(std::ofstream(file, std::ios::binary) << copy.payload << std::flush)) {
      throw std::runtime_error("cannot write " + file.string());
    }
  }

 private:
  fs::path root_;
  std::uint64_t count_ = 0;
};

std::size_t export_payloads(ArchiveReader& reader, std::vector<std::string> names,
                            const Arguments& arguments) {
  std::erase_if(names, is_correction);
  std::optional<PayloadFolder> folder;
  if (!arguments.out.empty()) folder.emplace(arguments.out);
  PayloadSieve sieve;
  std::uint64_t count = 0;
  const auto write = [&](const Provenance& from, const wire::Parcel& parcel, Batch& batch) {
    std::string bytes;
    for (const RawCopy& copy : sieve.take(from, parcel, batch)) {
      ++count;
      if (folder) {
        folder->add(from.gateway, batch.source, copy);
      } else {
        bytes += copy.payload;
      }
    }
    print_bytes(bytes);
  };
  std::size_t unopened = 0;
  reader.merge(names, [&](const kafka::Message& message) {
    unopened += for_each_batch(message, arguments.scope, wire::RawCopies::keep, write);
  });
  log::info("payloads exported: {}", count);
  return unopened;
}

int export_archive(const Settings& settings, const Arguments& arguments) {
  if (arguments.records && !arguments.out.empty()) {
    throw ConfigError("--records prints to standard output, and takes no --out");
  }
  const auto store = open_archive(settings.file);
  const std::vector<std::string> names = choose(settings, *store, arguments);
  ArchiveReader reader(*store);
  const std::size_t unopened =
      arguments.records
          ? export_records(reader, names, read_enrolment_history(*store), arguments.scope)
          : export_payloads(reader, names, arguments);
  if (unopened > 0) log::warn("left out, as this release cannot open them: {} parcels", unopened);
  return reader.damaged() == 0 ? 0 : 1;
}

}  // namespace

void define_archive(Command program) {
  const Command archive = program.subcommand("archive", "List, export and verify the archive");
  auto& arguments = archive.arguments<Arguments>();
  const auto verb = [&](const char* name, const char* help, auto run) {
    const Command command = archive.subcommand(name, help);
    add_time_options(command, arguments.scope);
    command.option("--except", arguments.except_file,
                   "Leave out the objects named in this file, one a line");
    action_with_settings(
        command, [&arguments, run](const Settings& settings) { return run(settings, arguments); });
    return command;
  };
  verb("list", "Print the names of the objects", list);
  verb("verify", "Read every object, and check it against its hash", verify);

  const Command command = verb("export", "Print the original payloads", export_archive);
  add_sender_options(command, arguments.scope);
  command.option("object", arguments.objects, "Only these objects");
  command.option("--objects", arguments.objects_file,
                 "Only the objects named in this file, one a line; - is standard input");
  command.option("--out", arguments.out, "Write each payload to a file of its own, in this folder");
  command.flag("--records", arguments.records, "Print the records instead, as JSON Lines");
}

}  // namespace waybill::cloud
