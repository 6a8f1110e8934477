#include <algorithm>

#include "cloud/archive/record_lines.hpp"
#include "cloud/replay/commands.hpp"
#include "cloud/replay/letter_json.hpp"
#include "cloud/replay/letter_replay.hpp"
#include "cloud/storage/migrations.hpp"
#include "shared/model/text.hpp"
#include "shared/runtime/log.hpp"

namespace waybill::cloud {
namespace {

constexpr std::size_t most_failures_shown = 20;

struct Arguments : LetterReplay {
  std::vector<std::string> ids;
  std::int64_t limit = 0;
  bool json = false;
  bool payload = false;
};

/// Opens the database, and moves the ids into the filter once it is sure of them.
pg::Connection prepare(const Settings& settings, Arguments& arguments) {
  pg::Connection db = open_database(settings.postgres_url);
  for (const std::string& id : arguments.ids) {
    if (id.empty() || id.size() > 18 || id.find_first_not_of("0123456789") != std::string::npos) {
      throw ConfigError(quoted(id) + " is not an id that `waybill dlq list` prints");
    }
    if (db.execute("SELECT FROM dead_letters WHERE id = $1", {id}).empty()) {
      throw std::runtime_error("there is no dead letter " + id);
    }
    arguments.filter.ids.push_back(std::stoll(id));
  }
  return db;
}

std::string json_line(const StoredLetter& stored) {
  std::string line;
  JsonWriter json(line);
  write_fields(json.begin_object().field("id", stored.id), stored);
  json.field("replayed_at", stored.replayed_at).end_object();
  return line + "\n";
}

/// Text from a gateway, on one line and harmless to a terminal.
std::string plain(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
  return text.empty() ? "-" : text;
}

int list(const Settings& settings, Arguments& arguments) {
  if (arguments.limit < 0) throw ConfigError("--limit cannot be negative");
  pg::Connection db = prepare(settings, arguments);
  constexpr const char* row = "{:>8}  {:<24}  {:<8}  {:<16}  {:<12}  {}\n";
  std::int64_t count = 0;
  for_each_letter(db, arguments.filter, Payloads::skip, [&](const StoredLetter& stored) {
    if (count == 0 && !arguments.json) {
      print_bytes(fmt::format(row, "ID", "RECEIVED", "STATE", "GATEWAY", "SOURCE", "REASON"));
    }
    print_bytes(arguments.json
                    ? json_line(stored)
                    : fmt::format(row, stored.id, format_time(stored.provenance.received_at),
                                  stored.replayed_at ? "replayed" : "waiting",
                                  plain(stored.provenance.gateway), plain(stored.letter.source),
                                  plain(stored.letter.reason)));
    return ++count != arguments.limit;
  });
  if (count == 0) log::info("no dead letters match");
  return 0;
}

int show(const Settings& settings, Arguments& arguments) {
  pg::Connection db = prepare(settings, arguments);
  for_each_letter(db, arguments.filter, Payloads::read, [&](const StoredLetter& stored) {
    print_bytes(arguments.payload ? stored.letter.payload : json_line(stored));
    return true;
  });
  return 0;
}

int replay(const Settings& settings, Arguments& arguments) {
  pg::Connection db = prepare(settings, arguments);
  std::size_t shown = 0;
  arguments.on_failure = [&](std::int64_t id, const std::string& reason) {
    if (++shown <= most_failures_shown) log::warn("{} still fails: {}", id, plain(reason));
  };
  const LetterOutcome outcome = replay_letters(settings, db, arguments);
  print_bytes(fmt::format("{}: {} (records: {}), still failing: {}\n",
                          arguments.dry_run ? "would pass" : "replayed", outcome.passed,
                          outcome.records, outcome.failed));
  return 0;
}

}  // namespace

void define_dlq(Command program) {
  const Command dlq = program.subcommand("dlq", "List, show and replay dead letters");
  auto& arguments = dlq.arguments<Arguments>();
  const auto verb = [&](const char* name, const char* help, auto run) {
    const Command command = dlq.subcommand(name, help);
    action_with_settings(
        command, [&arguments, run](const Settings& settings) { return run(settings, arguments); });
    return command;
  };
  const auto add_filters = [&](Command command) {
    LetterFilter& filter = arguments.filter;
    add_time_options(command, filter.scope);
    add_sender_options(command, filter.scope);
    command.option("--format", filter.format, "Only those of this format");
    command.option("--reason", filter.reason, "Only those whose reason holds this text");
    command.flag("--all", filter.replayed_too, "Also those that have been replayed");
  };

  const Command lister = verb("list", "List the dead letters that are waiting", list);
  add_filters(lister);
  lister.option("--limit", arguments.limit, "At most this many, oldest first");
  lister.flag("--json", arguments.json, "Print JSON Lines");

  const Command shower = verb("show", "Print dead letters as JSON, with their payloads", show);
  shower.option("id", arguments.ids, "Their ids").required();
  shower.flag("--payload", arguments.payload, "Print the payload alone, byte for byte");

  const Command replayer =
      verb("replay", "Try dead letters again, and mark those that pass", replay);
  add_filters(replayer);
  replayer.option("id", arguments.ids, "Only these");
  replayer.option("--mapping", arguments.mapping, "Parse them with this mapping");
  replayer.flag("--replace", arguments.replace, "Overwrite values that are stored");
  replayer.flag("--dry-run", arguments.dry_run, "Say what would pass, and change nothing");
}

}  // namespace waybill::cloud
