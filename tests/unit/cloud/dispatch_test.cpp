#include "cloud/unpack/dispatch.hpp"

#include <catch2/catch.hpp>
#include <map>

#include "cloud/load/reading_batch.hpp"

using namespace waybill;
using namespace waybill::cloud;
using namespace std::chrono_literals;

namespace {

const Time noon = from_unix_ms(1'798'804'800'000);

/// A reading's own number, and all that came with it.
struct Seen {
  std::int64_t number;
  Provenance provenance;
  std::string source;

  bool operator==(const Seen&) const = default;
};

struct DispatchBench {
  std::map<std::string, std::vector<Seen>> sent;
  std::map<std::string, std::vector<Seen>> published;
  std::size_t records = 0;
  std::size_t largest = 0;
  std::int64_t numbers = 0;
  Dispatch dispatch{[this](const kafka::Outgoing& record) { take(record); }};

  void add(const std::vector<std::string>& vehicles, const Provenance& provenance,
           const std::string& source = "ford") {
    Batch batch{.source = source};
    for (const std::string& vehicle : vehicles) {
      batch.records.readings.push_back({vehicle, from_unix_ms(++numbers)});
      sent[vehicle].push_back({numbers, provenance, source});
    }
    dispatch.add(std::move(batch), provenance);
  }

  void take(const kafka::Outgoing& record) {
    ++records;
    largest = std::max(largest, record.value.size());
    const wire::Telemetry telemetry = *wire::decode_telemetry(record.value);
    REQUIRE(record.key == telemetry.readings.front().vehicle_id);
    const Provenance first = *read_provenance(record.headers);
    auto& seen = published[std::string(record.key)];
    for (std::size_t i = 0; i < telemetry.readings.size(); ++i) {
      seen.push_back({unix_ms(telemetry.readings[i].measured_at),
                      {first.gateway, first.received_at + telemetry.received_after(i), first.pass},
                      telemetry.source});
    }
  }

  bool all_came_as_sent() {
    dispatch.flush();
    return published == sent;
  }
};

}  // namespace

TEST_CASE_METHOD(DispatchBench, "a vehicle's readings of one second share a record", "[unpack]") {
  for (const Duration after : {0ms, 400ms, 1000ms}) add({"A", "A", "B"}, {"van", noon + after});
  CHECK(all_came_as_sent());
  CHECK(records == 2);
}

TEST_CASE_METHOD(DispatchBench, "readings of another origin or second stay apart", "[unpack]") {
  const auto [provenance, source] = GENERATE(table<Provenance, std::string>({
      {{"van", noon + 1001ms}, "ford"},
      {{"van", noon - 1ms}, "ford"},
      {{"bus", noon}, "ford"},
      {{"van", noon, Pass::replace}, "ford"},
      {{"van", noon}, "onboard"},
  }));
  add({"A"}, {"van", noon});
  add({"A"}, provenance, source);
  CHECK(all_came_as_sent());
  CHECK(records == 2);
}

TEST_CASE_METHOD(DispatchBench, "records, and what is held back, are bounded", "[unpack]") {
  for (int round = 0; round < 20; ++round) {
    add({"B"}, {"van", noon});
    add(std::vector<std::string>(10'000, "A"), {"van", noon});
  }
  CHECK(published.contains("B"));
  CHECK(all_came_as_sent());
  CHECK(largest < 256 << 10);
}

TEST_CASE("each reading of a shared record is stored with its own time of arrival", "[load]") {
  const std::vector<Reading> readings{{"A", noon}, {"A", noon + 1s}};
  const auto record = [&](Duration after) {
    const std::vector<wire::Stretch> stretches{{{&readings.front(), 1}},
                                               {{&readings.back(), 1}, after}};
    return wire::decode_telemetry(wire::encode_telemetry("ford", stretches));
  };
  ReadingBatch batch;
  batch.add(*record(700ms), noon + 5s);
  const std::vector<ReceivedReading> stored = batch.take(Pass::first).at(0).appended;
  CHECK(stored.at(0).received_at == noon + 5s);
  CHECK(stored.at(1).received_at == noon + 5700ms);
  CHECK_FALSE(record(1001ms));
}
