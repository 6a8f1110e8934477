#include <rapidcheck.h>

#include <algorithm>
#include <catch2/catch.hpp>
#include <cmath>
#include <limits>

#include "shared/model/transit_fields.hpp"
#include "shared/wire/columns.hpp"
#include "shared/wire/mqtt_topics.hpp"
#include "shared/wire/parcel.hpp"
#include "shared/wire/telemetry.hpp"
#include "shared/wire/transit.hpp"
#include "shared/wire/transit_columns.hpp"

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

void fill(std::string& text, transit::Rule rule) {
  const bool may_be_empty = rule != transit::Rule::required;
  text = *rc::gen::element("L019", "Grigg's Place", may_be_empty ? "" : "Zürich");
}
void fill(std::int32_t& number, transit::Rule) {
  number = between(-max_transit_seconds, max_transit_seconds) * between(0, 1);
}
void fill(bool& flag, transit::Rule) {
  flag = between(0, 1) == 1;
}
template <class Unit>
void fill(std::chrono::sys_time<Unit>& time, transit::Rule) {
  time = std::chrono::floor<Unit>(any_time());
}
void fill(Coordinates& place, transit::Rule) {
  place.latitude_e7 = between(1, 900'000'000);
  place.longitude_e7 = between(-1'800'000'000, 1'800'000'000);
}
template <class Value>
void fill(std::optional<Value>& value, transit::Rule rule) {
  if (between(0, 2) > 0) fill(value.emplace(), rule);
}
template <class Record>
void fill(std::vector<Record>& list, transit::Rule = {}) {
  list.resize(between(0, 3));
  for (Record& record : list) {
    transit::for_each_field<Record>([&](auto field) { fill(record.*field.member, field.rule); });
  }
}

/// Numbered from `number` on, unless that is null.
Records any_transit_records(RecordNumber* number = nullptr) {
  Records records;
  transit::for_each_list(records, [](auto& list) { fill(list); });
  records.for_each([&](auto& record) { record.stamp = {number ? (*number)++ : 0, any_time()}; });
  return records;
}

Batch any_batch() {
  Batch batch{.source = "ford", .format = "json"};
  RecordNumber number = between(1, 1'000'000'000'000);
  batch.records = any_transit_records(&number);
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
    std::vector<Reading> readings(between(1, 10));
    for (Reading& reading : readings) reading = any_reading("A");
    const std::size_t split = between(0, 9) % readings.size() + 1;
    const Duration later(between(0, 1'000));
    const std::array<Stretch, 2> stretches{
        {{std::span(readings).first(split)}, {std::span(readings).subspan(split), later}}};
    const auto back = decode_telemetry(encode_telemetry("ford", stretches));
    RC_ASSERT(static_cast<bool>(back));
    RC_ASSERT(back->source == "ford");
    RC_ASSERT(back->readings == readings);
    for (std::size_t i = 0; i < readings.size(); ++i) {
      RC_ASSERT(back->received_after(i).count() == (i < split ? 0 : later.count()));
    }
  }));
}

TEST_CASE("any transit records come back from a transit record unchanged", "[wire]") {
  REQUIRE(rc::check([] {
    const Records records = any_transit_records();
    RC_PRE(!records.empty());
    const auto back = decode_transit(encode_transit("ovapi", records).at(0));
    RC_ASSERT(static_cast<bool>(back));
    RC_ASSERT(back->source == "ovapi");
    RC_ASSERT(back->records == records);
  }));
}

TEST_CASE("many transit records are split over several messages", "[wire]") {
  Records records;
  records.line_statuses.assign(100, {.line_id = "L", .reason = std::string(max_prose_bytes, 'x')});
  records.snapshots.resize(1);
  const std::vector<std::string> messages = encode_transit("tfl", records);
  CHECK(messages.size() > 2);
  Records back;
  for (const std::string& message : messages)
    back.append(std::move(decode_transit(message)->records));
  CHECK(back == records);
}

TEST_CASE("damaged transit bytes give an error or sound records", "[wire]") {
  REQUIRE(rc::check([] {
    const Records records = any_transit_records();
    RC_PRE(!records.empty());
    const auto damage = [](std::string bytes) {
      bytes[between(0, std::ssize(bytes) - 1)] = static_cast<char>(between(0, 255));
      return bytes;
    };
    const auto plain = decode_transit(damage(encode_transit("ovapi", records).at(0)));
    if (plain) RC_ASSERT(!transit::check_all(plain->records));
    Records back;
    const auto error =
        get_transit_columns(damage(*put_transit_columns(records)), max_parcel_records, back);
    if (!error) RC_ASSERT(!transit::check_all(back));
  }));
}

TEST_CASE("a transit record that breaks a rule is refused with the field's name", "[wire]") {
  Batch batch{.source = "ovapi"};
  batch.records.delays = {{.trip_id = "T", .stop_id = std::string("a\0b", 3)}};
  CHECK_THAT(unpack(*pack(RunId::none, batch)).error().message, Catch::Contains("stop_id"));
  CHECK_THAT(decode_transit(encode_transit("ovapi", batch.records).at(0)).error().message,
             Catch::Contains("stop_id"));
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

TEST_CASE("a column comes back whatever its changes have in common", "[wire]") {
  REQUIRE(rc::check([](std::uint64_t unit, const std::vector<std::int16_t>& multiples) {
    const Trend trend = *rc::gen::element(Trend::level, Trend::steady);
    unit <<= between(0, 63);
    std::vector<std::int64_t> values;
    values.reserve(multiples.size());
    for (const std::int16_t each : multiples)
      values.push_back(static_cast<std::int64_t>(each * unit));
    ColumnWriter out;
    out.put_column(values, trend);
    std::vector<std::int64_t> back(values.size());
    ColumnReader(out.bytes()).get_column(back, trend);
    RC_ASSERT(back == values);
  }));
}

TEST_CASE("the most readings that a parcel may hold can be very few bytes", "[wire]") {
  Batch batch{.source = "ford", .format = "ford"};
  for (RecordNumber number = 1; number <= max_parcel_records; ++number) {
    batch.records.readings.push_back({.vehicle_id = "A", .stamp = {number}});
  }
  Parcel parcel = *pack(RunId{9}, batch);
  CHECK(parcel.body.size() < 200);
  CHECK(unpack(parcel)->records.size() == max_parcel_records);
  parcel.count = 1;
  CHECK_THAT(unpack(parcel).error().message, Catch::Contains("numbers"));
  parcel.count = max_parcel_records + 1;
  CHECK_THAT(unpack(parcel).error().message, Catch::Contains("too many"));
}

TEST_CASE("raw copies of many megabytes come back whole, among small ones", "[wire]") {
  Batch batch = small_batch();
  std::string large;
  for (int line = 0; large.size() < 5'000'000; ++line) large += std::to_string(line / 9) + '\n';
  large.resize(5'000'000 - GENERATE(0, 1));
  batch.raw_copies.insert(batch.raw_copies.end(), {{large, "A"}, {"{}"}, {"again " + large}});
  CHECK((*unpack(*pack(RunId{9}, batch)) == batch));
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
