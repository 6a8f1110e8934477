#include "cloud/unpack/unpack.hpp"

#include "cloud/stages/runner.hpp"
#include "cloud/unpack/consignment.hpp"
#include "shared/model/text.hpp"
#include "shared/runtime/log.hpp"
#include "shared/runtime/metrics.hpp"

namespace waybill::cloud {
namespace {

std::vector<Consignment> decode(const Turn& turn) {
  std::vector<Consignment> arrivals;
  for (const kafka::Message& message : turn.messages) {
    if (auto arrival = open_consignment(message)) {
      arrivals.push_back(std::move(*arrival));
    } else {
      turn.set_aside(message, arrival.error().message);
    }
  }
  return arrivals;
}

void save_contacts(pg::Connection& db, const std::vector<Consignment>& arrivals) {
  pg::Array gateways(pg::Type::text);
  pg::Array times(pg::Type::timestamptz);
  pg::Array backlogs(pg::Type::int8);
  pg::Array sizes(pg::Type::int8);
  pg::Array notices(pg::Type::text);
  for (const auto& [provenance, shipment, bytes] : arrivals) {
    if (provenance.pass != Pass::first) continue;
    gateways.text(provenance.gateway);
    times.time(provenance.received_at);
    backlogs.int8(shipment.backlog_bytes);
    sizes.int8(bytes);
    notices.text(shipment.notice);
    if (!shipment.notice.empty()) {
      log::warn("the gateway {} says {}", provenance.gateway, quoted(shipment.notice, 500));
    }
  }
  db.execute(R"(
      INSERT INTO gateway_contacts AS c
      SELECT gateway, max(at), (array_agg(backlog ORDER BY at DESC, n DESC))[1], count(*), sum(size),
             (array_agg(notice ORDER BY at DESC) FILTER (WHERE notice <> ''))[1],
             max(at) FILTER (WHERE notice <> '')
      FROM unnest($1::text[], $2::timestamptz[], $3::int8[], $4::int8[], $5::text[])
           WITH ORDINALITY AS s(gateway, at, backlog, size, notice, n)
      GROUP BY gateway ORDER BY gateway
      ON CONFLICT (gateway_id) DO UPDATE
      SET last_contact_at = greatest(c.last_contact_at, excluded.last_contact_at),
          backlog_bytes = CASE WHEN excluded.last_contact_at < c.last_contact_at
                               THEN c.backlog_bytes ELSE excluded.backlog_bytes END,
          shipments = c.shipments + excluded.shipments,
          bytes_received = c.bytes_received + excluded.bytes_received,
          notice = coalesce(excluded.notice, c.notice),
          notice_at = coalesce(excluded.notice_at, c.notice_at))",
             {gateways, times, backlogs, sizes, notices});
}

metrics::Counter records_counter(const char* outcome) {
  return {"waybill_unpack_records_total", "Records unpacked, by outcome", {{"outcome", outcome}}};
}

class Unpack : public Stage {
 public:
  Unpack(const KafkaSettings& kafka, std::stop_token stop) : producer_(kafka, std::move(stop)) {}

  void process(const Turn& turn) override {
    const std::vector<Consignment> arrivals = decode(turn);
    std::set<std::string> gateways;
    for (const Consignment& arrival : arrivals) gateways.insert(arrival.provenance.gateway);
    Tally tally;
    unpack_all(arrivals, read_enrolment_history(turn.db, gateways), turn.db, producer_, tally);
    save_contacts(turn.db, arrivals);

    published_.add(static_cast<double>(tally.published));
    rejects_.add(static_cast<double>(tally.rejects));
    refused_.add(static_cast<double>(tally.refused));
    duplicates_.add(static_cast<double>(tally.duplicates));
  }

 private:
  kafka::Producer producer_;
  metrics::Counter published_ = records_counter("published");
  metrics::Counter rejects_ = records_counter("reject");
  metrics::Counter refused_ = records_counter("refused");
  metrics::Counter duplicates_{"waybill_unpack_duplicates_total",
                               "Records that had been delivered before"};
};

}  // namespace

void run_unpack(const Settings& settings, std::stop_token stop) {
  run_stage(settings,
            {.name = "unpack",
             .topics = {topics::raw},
             .make = [&] { return std::make_unique<Unpack>(settings.kafka, stop); },
             .max_bytes = std::size_t{2} << 20,  // Packed: some 400,000 readings.
             .max_messages = 5'000},
            stop);
}

}  // namespace waybill::cloud
