#include "cloud/ledger/audit_report.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "shared/model/json_writer.hpp"
#include "shared/model/text.hpp"

namespace waybill::cloud {
namespace {

std::string run_name(RunId run) {
  return fmt::format("{:016x}", static_cast<std::uint64_t>(run));
}

std::optional<Time> if_known(Time time) {
  return time != Time{} && is_printable(time) ? std::optional(time) : std::nullopt;
}

std::string time_text(std::optional<Time> time) {
  return time ? format_time(*time) : "an unknown time";
}

void write_totals(JsonWriter& json, const Totals& totals) {
  json.field("accepted", totals.accepted)
      .field("delivered", totals.delivered)
      .field("buffered", totals.buffered)
      .field("evicted", totals.evicted)
      .field("unaccounted", totals.unaccounted);
}

JsonWriter& begin_run(JsonWriter& json, const RunKey& key, std::string_view source) {
  return json.begin_object()
      .field("gateway_id", key.gateway)
      .field("source", source)
      .field("run", run_name(key.run));
}

void write_ranges(JsonWriter& json, std::string_view name, const std::vector<MissingRange>& all) {
  json.key(name).begin_array();
  for (const auto& [run, source, records, cause] : all) {
    begin_run(json, run, source)
        .field("first", records.first)
        .field("last", records.last)
        .field("count", records.count())
        .field("from", if_known(records.from))
        .field("to", if_known(records.to))
        .field("cause", cause)
        .end_object();
  }
  json.end_array();
}

std::string run_text(const RunKey& key, std::string_view source) {
  return fmt::format("{}, source {}, run {}", key.gateway, quoted(source), run_name(key.run));
}

std::string ranges_text(std::string_view title, const std::vector<MissingRange>& all) {
  std::string text = all.empty() ? "" : fmt::format("\n{}:\n", title);
  for (const auto& [run, source, records, cause] : all) {
    text += fmt::format("  {}: records {} to {} ({}), taken in between {} and {}\n",
                        run_text(run, source), records.first, records.last, cause,
                        time_text(if_known(records.from)), time_text(if_known(records.to)));
  }
  return text;
}

}  // namespace

AuditReport audit_ledger(const Ledger& ledger, const std::set<RunKey>& vanished) {
  AuditReport report;
  for (const auto& entry : ledger) {
    const RunKey& key = entry.first;
    const RunLedger& run = entry.second;
    const auto count = [&](std::uint64_t Totals::* total, std::uint64_t records) {
      report.totals.*total += records;
      report.gateways[key.gateway].*total += records;
    };
    const auto list = [&](std::uint64_t Totals::* total, const Ranges& ranges, const char* cause) {
      auto& listed = total == &Totals::evicted ? report.evicted : report.unaccounted;
      for (const Span& span : ranges.spans()) listed.push_back({key, run.source, span, cause});
      count(total, ranges.count());
    };
    const Balance balance = run.balance();
    count(&Totals::accepted, run.accepted);
    count(&Totals::delivered, balance.delivered.count());
    list(&Totals::evicted, balance.evicted, "quota");
    list(&Totals::evicted, balance.damaged, "damage");
    list(&Totals::unaccounted, balance.unaccounted, "undelivered");
    if (vanished.contains(key)) {
      list(&Totals::unaccounted, balance.buffered, "vanished");
      report.unknown_runs.push_back({key, run.source, run.last_seen_at});
    } else {
      count(&Totals::buffered, balance.buffered.count());
    }
    if (const RunKey before{key.gateway, run.predecessor};
        run.predecessor != RunId::none && !ledger.contains(before)) {
      report.unknown_runs.push_back({before, run.source, std::nullopt});
    }
    report.raw_copies_evicted += run.raw_copies_evicted;
  }
  return report;
}

std::string to_json(const AuditReport& report) {
  std::string text;
  JsonWriter json(text);
  write_totals(json.begin_object(), report.totals);
  json.field("raw_copies_evicted", report.raw_copies_evicted).field("passed", report.passes());

  json.key("gateways").begin_array();
  for (const auto& [gateway, totals] : report.gateways) {
    write_totals(json.begin_object().field("gateway_id", gateway), totals);
    json.end_object();
  }
  json.end_array();

  write_ranges(json, "evicted_ranges", report.evicted);
  write_ranges(json, "unaccounted_ranges", report.unaccounted);

  json.key("unknown_runs").begin_array();
  for (const auto& [run, source, after] : report.unknown_runs) {
    begin_run(json, run, source).field("unknown_after", after).end_object();
  }
  json.end_array();

  json.key("gaps").begin_array();
  for (const Gap& gap : report.gaps) {
    json.begin_object()
        .field("stage", gap.stage)
        .field("topic", gap.topic)
        .field("partition", gap.partition)
        .field("cause", gap.last_offset ? "retention" : "replaced")
        .field("first_offset", gap.first_offset)
        .field("last_offset", gap.last_offset)
        .field("after", gap.after)
        .field("found_at", gap.found_at)
        .end_object();
  }
  json.end_array().end_object();
  return text + '\n';
}

std::string to_text(const AuditReport& report) {
  std::size_t width = std::string_view("gateway").size();
  for (const auto& [gateway, totals] : report.gateways) width = std::max(width, gateway.size());
  constexpr const char* columns = "{:<{}} {:>12} {:>12} {:>12} {:>12} {:>12}\n";
  const auto line = [&](std::string_view name, const Totals& totals) {
    return fmt::format(columns, name, width, totals.accepted, totals.delivered, totals.buffered,
                       totals.evicted, totals.unaccounted);
  };
  std::string text = fmt::format(columns, "gateway", width, "accepted", "delivered", "buffered",
                                 "evicted", "unaccounted");
  for (const auto& [gateway, totals] : report.gateways) text += line(gateway, totals);
  text += line("total", report.totals);

  text += ranges_text("Evicted", report.evicted) + ranges_text("Unaccounted", report.unaccounted);
  if (report.raw_copies_evicted > 0) {
    text += fmt::format("\nRaw copies evicted: {}\n", report.raw_copies_evicted);
  }
  if (!report.unknown_runs.empty()) text += "\nRuns that vanished:\n";
  for (const auto& [run, source, after] : report.unknown_runs) {
    text += fmt::format("  {}: {}\n", run_text(run, source),
                        after ? "unknown after " + format_time(*after) : "never reported");
  }
  if (!report.gaps.empty())
    text += "\nGaps in Kafka (`waybill replay` closes them; --close-gaps gives them up):\n";
  for (const Gap& gap : report.gaps) {
    text += fmt::format(
        "  {}, {} partition {}: {}, written after {}\n", gap.stage, gap.topic, gap.partition,
        gap.last_offset
            ? fmt::format("retention took offsets {} to {}", gap.first_offset, *gap.last_offset)
            : fmt::format("the log was replaced, with any offsets from {}", gap.first_offset),
        time_text(gap.after));
  }
  return text + (report.passes() ? "\nEvery record is accounted for.\n" : "\nThe audit fails.\n");
}

}  // namespace waybill::cloud
