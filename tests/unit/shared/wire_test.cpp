#include <rapidcheck.h>

#include <algorithm>
#include <catch2/catch.hpp>
#include <cmath>
#include <limits>

#include "shared/wire/mqtt_topics.hpp"
#include "shared/wire/parcel.hpp"
#include "shared/wire/telemetry.hpp"

using namespace waybill;
using namespace waybill::wire;

namespace {

std::int64_t between(std::int64_t low, std::int64_t high) {
  return *rc::gen::resize(100, rc::gen::inRange(low, high + 1));
}

Time any_time() {
  return from_unix_ms(between(-60'000'000'000'000, 250'000'000'000'000));
}

decltype(Extra::value) any_value() {
  switch (between(0, 3)) {
    case 0:
      return static_cast<double>(between(-100'000, 100'000)) / 100;
    case 1:
      return std::ldexp(*rc::gen::arbitrary<double>(), static_cast<int>(between(-200, 200)));
    case 2:
      return between(0, 1) == 1;
    default:
      return std::string(*rc::gen::element("", "P", "Zündung", "'; DROP TABLE"));
  }
}

Reading any_reading(const std::string& vehicle) {
  Reading reading{.vehicle_id = vehicle, .measured_at = any_time()};
  for (const SignalInfo& about : catalogue) {
    const auto steps = between(std::llround(about.min * about.steps_per_unit),
                               std::llround(about.max * about.steps_per_unit));
    if (between(0, 1) == 1) reading.signals.set_steps(about.signal, steps);
  }
  for (const char* name : {"gear", "tyre.front", "größe"}) {
    if (between(0, 2) == 0) reading.extra.insert(reading.extra.begin(), {name, any_value()});
  }
  return reading;
}

Batch any_batch() {
  Batch batch{.source = "ford", .format = "json"};
  RecordNumber number = between(1, 1'000'000'000'000);
  for (auto left = between(0, 30); left > 0; --left) {
    const Stamp stamp{number++, any_time()};
    if (between(0, 5) == 0) {
      batch.records.rejects.push_back(
          {"why", "line 2", *rc::gen::string<std::string>(), "", stamp});
    } else {
      Reading reading = any_reading(*rc::gen::element("A", "B", "WBA00000000DEMO03"));
      reading.stamp = stamp;
      reading.gateway_timed = between(0, 1) == 1;
      batch.records.readings.push_back(reading);
    }
  }
  for (auto left = between(0, 2); left > 0; --left) {
    batch.raw_copies.push_back({*rc::gen::string<std::string>(), "A", any_time()});
  }
  return batch;
}

Batch by_vehicle(Batch batch) {
  std::ranges::stable_sort(batch.records.readings, {}, &Reading::vehicle_id);
  return batch;
}

Batch small_batch() {
  Batch batch{.source = "ford", .format = "ford", .raw_copies = {{"{}", "", from_unix_ms(5)}}};
  Reading reading{.vehicle_id = "A", .extra = {{"gear", 3.0}}, .stamp = {7, from_unix_ms(5)}};
  reading.signals.set(Signal::speed_kph, 0);
  batch.records.readings = {reading};
  return batch;
}

}  // namespace

TEST_CASE("any batch comes back from its parcel unchanged", "[wire]") {
  REQUIRE(rc::check([] {
    const Batch batch = any_batch();
    const auto parcel = pack(RunId{9}, batch, between(0, 1) == 0 ? Effort::fast : Effort::small);
    RC_ASSERT(static_cast<bool>(parcel));
    const auto back = unpack(*parcel);
    RC_ASSERT(static_cast<bool>(back));
    RC_ASSERT(by_vehicle(*back) == by_vehicle(batch));
  }));
}

TEST_CASE("any readings come back from a telemetry record unchanged", "[wire]") {
  REQUIRE(rc::check([] {
    std::vector<Reading> readings;
    for (auto left = between(1, 10); left > 0; --left) readings.push_back(any_reading("A"));
    const auto back = decode_telemetry(encode_telemetry("ford", readings));
    RC_ASSERT(static_cast<bool>(back));
    RC_ASSERT(back->source == "ford");
    RC_ASSERT(back->readings == readings);
  }));
}

TEST_CASE("a flipped bit in a parcel never gives other records", "[wire]") {
  const Parcel parcel = *pack(RunId{9}, small_batch());
  for (std::size_t bit = 0; bit < parcel.body.size() * 8; ++bit) {
    Parcel damaged = parcel;
    damaged.body[bit / 8] = static_cast<char>(damaged.body[bit / 8] ^ 1 << bit % 8);
    const auto back = unpack(damaged);
    REQUIRE((!back || *back == small_batch()));
  }
}

TEST_CASE("a parcel that is newer, or misnumbered, is refused with the reason", "[wire]") {
  Parcel parcel = *pack(RunId{9}, small_batch());
  CHECK(parcel.first == 7);
  parcel.first = 8;
  CHECK_THAT(unpack(parcel).error().message, Catch::Contains("numbers"));
  parcel.version = parcel_version + 1;
  CHECK_THAT(unpack(parcel).error().message, Catch::Contains("version 2"));
}

TEST_CASE("raw copies can be dropped from a parcel without touching its records", "[wire]") {
  const auto back = unpack(without_raw_copies(*pack(RunId{9}, small_batch())));
  CHECK(back->raw_copies.empty());
  CHECK(back->records == small_batch().records);
}

TEST_CASE("a shipment survives its envelope at any alignment", "[wire]") {
  const Loss loss{{1, 4}, from_unix_ms(10), from_unix_ms(20), Loss::Cause::damage};
  Shipment shipment{.token = Token{std::numeric_limits<std::uint64_t>::max()},
                    .manifest = {{RunId{9}, RunId{8}, "ford", 7, true, {{5, 7}}, {loss}, 2}},
                    .parcels = {*pack(RunId{9}, small_batch())},
                    .backlog_bytes = 99,
                    .notice = "damaged"};
  const std::string shifted = "x" + encode(shipment);
  const std::string_view bytes = std::string_view(shifted).substr(1);
  CHECK(*decode_shipment(bytes) == shipment);
  CHECK(*read_token(bytes) == shipment.token);
  CHECK_FALSE(decode_shipment(bytes.substr(0, bytes.size() / 2)));
  CHECK_FALSE(decode_receipt(bytes));

  shipment.manifest[0].held = {{7, 5}};
  CHECK_FALSE(decode_shipment(encode(shipment)));
  const Receipt receipt{Token{3}, from_unix_ms(4)};
  CHECK(*decode_receipt(encode(receipt)) == receipt);
}

TEST_CASE("a topic names its gateway only under that gateway's shard", "[wire]") {
  CHECK(uplink_topic(Lane::shipments, "123456789") == "waybill/v1/up/38/123456789");
  CHECK(sender_of("waybill/v1/live/38/123456789")->lane == Lane::latest);
  CHECK_FALSE(sender_of("waybill/v1/up/39/123456789"));
  CHECK_FALSE(sender_of("waybill/v1/up/38/"));
}
