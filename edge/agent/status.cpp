#include "edge/agent/status.hpp"

#include <fmt/core.h>

#include "shared/model/json_writer.hpp"

namespace waybill::edge {
namespace {

double seconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

std::uint64_t whole(const metrics::Counter& counter) {
  return static_cast<std::uint64_t>(counter.value());
}

std::optional<std::string> unless_empty(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

std::string aside(const std::string& problem) {
  return problem.empty() ? "" : " (" + problem + ")";
}

}  // namespace

std::string to_json(const Status& status) {
  std::string out;
  JsonWriter json(out);
  json.begin_object().field("gateway", status.gateway);
  json.key("link").begin_object().field("connected", status.connected);
  json.field("problem", unless_empty(status.link_problem));
  if (status.since_receipt) json.field("last_receipt_s", seconds(*status.since_receipt));
  json.field("connections", status.uplink.connections)
      .field("shipments", status.uplink.shipments)
      .field("receipts", status.uplink.receipts)
      .field("timeouts", status.uplink.timeouts)
      .field("bytes_sent", status.uplink.bytes)
      .end_object();
  json.key("backlog").begin_object().field("records", status.buffer.records);
  json.field("bytes", status.buffer.bytes).field("oldest", status.oldest).end_object();
  json.key("buffer").begin_object().field("quota", status.quota);
  json.field("problem", unless_empty(status.buffer_problem))
      .field("delivered", status.buffer.delivered)
      .field("evicted", status.buffer.evicted)
      .field("damaged", status.buffer.damaged)
      .field("raw_copies_evicted", status.buffer.raw_copies_evicted)
      .end_object();
  json.key("clock").begin_object().field("time", status.now);
  json.field("set_by", status.clock_authority).end_object();
  json.key("sources").begin_array();
  for (const Inlet* source : status.sources) {
    const Inlet::Counts& counts = source->counts();
    json.begin_object()
        .field("name", source->name())
        .field("records", whole(counts.records))
        .field("rejects", whole(counts.rejects))
        .field("values_left_out", whole(counts.values_left_out))
        .field("dropped", whole(counts.dropped))
        .field("caught_up", source->is_caught_up())
        .field("problem", unless_empty(source->problem()))
        .end_object();
  }
  json.end_array().end_object();
  return out;
}

std::string to_text(const Status& status) {
  const BufferTotals& buffer = status.buffer;
  std::string text = fmt::format(
      "gateway  {}\nlink     {}{}; {}\nbacklog  {} records in {} of {} bytes{}{}\n"
      "so far   {} delivered, {} evicted, {} lost to damage\nclock    {}\n",
      status.gateway, status.connected ? "connected" : "not connected", aside(status.link_problem),
      status.since_receipt
          ? fmt::format("last receipt {:.0f} s ago", seconds(*status.since_receipt))
          : "no receipt yet",
      buffer.records, buffer.bytes, status.quota,
      status.oldest ? ", since " + format_time(*status.oldest) : "", aside(status.buffer_problem),
      buffer.delivered, buffer.evicted, buffer.damaged,
      status.now ? fmt::format("{} ({})", format_time(*status.now), status.clock_authority)
                 : "not known yet");
  for (const Inlet* source : status.sources) {
    const Inlet::Counts& counts = source->counts();
    text +=
        fmt::format("source   {}: {} records, {} rejects, {} values left out, {} dropped{}\n",
                    source->name(), whole(counts.records), whole(counts.rejects),
                    whole(counts.values_left_out), whole(counts.dropped), aside(source->problem()));
  }
  return text;
}

void update_metrics(const Status& status) {
  const auto gauge = [](const char* name, const char* help, auto value,
                        const metrics::Labels& labels = {}) {
    metrics::Gauge(std::string("waybill_edge_") + name, help, labels)
        .set(static_cast<double>(value));
  };
  const auto total = [](const char* name, const char* help, std::uint64_t value,
                        const metrics::Labels& labels = {}) {
    const metrics::Counter counter(std::string("waybill_edge_") + name, help, labels);
    counter.add(static_cast<double>(value) - counter.value());
  };
  const BufferTotals& buffer = status.buffer;
  gauge("connected", "Whether the broker is connected", status.connected);
  gauge("clock_known", "Whether the gateway knows the time", status.now.has_value());
  gauge("backlog_records", "Records that have no receipt yet", buffer.records);
  gauge("backlog_bytes", "Their size in the buffer", buffer.bytes);
  gauge("backlog_age_seconds", "How long the oldest of them has waited",
        status.now && status.oldest ? seconds(*status.now - *status.oldest) : 0.0);
  gauge("quota_bytes", "The buffer's quota", status.quota);
  gauge("buffer_refusing", "Whether a commit was refused in the last 10 s",
        !status.buffer_problem.empty());
  total("delivered_total", "Records that have had a receipt", buffer.delivered);
  total("evicted_total", "Records given up", buffer.evicted, {{"cause", "quota"}});
  total("evicted_total", "Records given up", buffer.damaged, {{"cause", "damage"}});
  total("raw_copies_evicted_total", "Raw copies given up", buffer.raw_copies_evicted);
  total("shipments_total", "Shipments sent, heartbeats included", status.uplink.shipments);
  total("receipts_total", "Receipts received", status.uplink.receipts);
  total("timeouts_total", "Receipts that were overdue", status.uplink.timeouts);
  total("sent_bytes_total", "Bytes of shipments and latest values", status.uplink.bytes);
  total("connections_total", "Connections made to the broker", status.uplink.connections);
  for (const Inlet* source : status.sources) {
    gauge("source_up", "Whether a source has no problem", source->problem().empty(),
          {{"source", source->name()}});
  }
}

}  // namespace waybill::edge
