#include <catch2/catch.hpp>

#include "cloud/archive/payloads.hpp"
#include "cloud/archive/reader.hpp"
#include "cloud/detect/detector.hpp"
#include "cloud/replay/correction.hpp"
#include "cloud/replay/reparser.hpp"
#include "cloud/unpack/enrolment_history.hpp"
#include "shared/runtime/files.hpp"
#include "shared/wire/parcel.hpp"
#include "tests/unit/temporary_folder.hpp"

namespace waybill::cloud {
namespace {

using namespace std::chrono_literals;
using Texts = std::vector<std::string>;

const Time ten = *parse_time("2026-03-01T10:00:00Z");

kafka::Message arrival(Duration after_ten, std::string value) {
  return {.partition = {topics::raw, 3},
          .offset = 17,
          .timestamp = ten + 9h,
          .key = "van",
          .value = std::move(value),
          .headers = to_headers({"van", ten + after_ten})};
}

void archive(ObjectStore& store, const std::vector<kafka::Message>& messages) {
  for (const Object& object : make_objects(messages)) store.put(object.name, object.bytes);
}

TEST_CASE("an object gives back any record, and is filed by its hour of arrival", "[archive]") {
  kafka::Message odd = arrival(0ms, std::string("\0\xff", 2));
  odd.headers = {{"\xff", ""}};
  const std::vector messages{arrival(1h - 1ms, "a"), arrival(1h, ""), odd};
  const std::vector<Object> objects = make_objects(messages);
  REQUIRE(objects.size() == 3);
  CHECK(objects[0].name.starts_with("raw/2026-03-01/10/105959.999-"));
  CHECK(start_of_object(objects[1].name) == ten + 1h);
  CHECK(start_of_object(objects[2].name) == ten + 9h);
  for (std::size_t i = 0; i < objects.size(); ++i) {
    const auto read = open_object(objects[i].name, objects[i].bytes);
    REQUIRE(read);
    const auto all = [](const kafka::Message& m) {
      return std::tie(m.partition, m.offset, m.timestamp, m.key, m.value, m.headers);
    };
    CHECK((all(read->at(0)) == all(messages[i])));
  }
}

TEST_CASE("a change to any byte of an object is noticed", "[archive]") {
  const Object object = make_objects(std::vector{arrival(0ms, "shipment")}).front();
  for (std::size_t i = 0; i < object.bytes.size(); ++i) {
    std::string damaged = object.bytes;
    damaged[i] ^= 1;
    REQUIRE_FALSE(open_object(object.name, damaged));
  }
}

TEST_CASE("objects that overlap are read in order of arrival, past other files", "[archive]") {
  const TemporaryFolder folder;
  const auto store = open_folder(folder.path());
  archive(*store, {arrival(2s, "b"), arrival(4s, "d"), arrival(4s, "e"), arrival(25h, "g")});
  archive(*store, {arrival(1s, "a"), arrival(3s, "c"), arrival(1h, "f")});
  store->put("raw/2026-03-01/10/.half-written.draft", "?");
  const auto read = [&](std::optional<Time> from, std::optional<Time> to) {
    std::string values;
    ArchiveReader(*store).merge(list_objects(*store, shelves::raw, from, to),
                                [&](const kafka::Message& message) { values += message.value; });
    return values;
  };
  CHECK(read({}, {}) == "abcdefg");
  CHECK(read(ten + 3s, ten + 1h) == "abcde");
  CHECK(read(ten + 1h, {}) == "fg");
  CHECK_THROWS(list_objects(*open_folder(folder.path() / "unmounted"), shelves::raw));
}

TEST_CASE("a payload that is resent in a merged parcel is exported once", "[archive]") {
  PayloadSieve sieve;
  Time now = ten;
  const auto ship = [&](RecordNumber first, const Texts& payloads) {
    Batch batch;
    for (const std::string& payload : payloads) batch.raw_copies.push_back({payload, "", ten});
    const wire::Parcel parcel{RunId{1}, first, static_cast<std::uint32_t>(payloads.size())};
    Texts taken;
    for (const RawCopy& copy : sieve.take({"van", now += 1s}, parcel, batch)) {
      taken.push_back(copy.payload);
    }
    return taken;
  };
  CHECK(ship(1, {"a", "a", "b"}) == Texts{"a", "a", "b"});
  CHECK(ship(1, {"a", "a"}).empty());
  CHECK(ship(1, {"a", "a", "b", "b", "c"}) == Texts{"b", "c"});
}

TEST_CASE("mistakes in the archive's settings are named", "[archive]") {
  const auto [toml, message] = GENERATE(table<std::string, std::string>({
      {"[archive]\nretention = 3650", "needs a unit"},
      {"[postgres]\nretention = '6m'", "an hour or more"},
      {"[archive]\nlocation = 'gs://fleet'", "give a folder"},
      {"[archive]\nlocation = 's3://fleet'", "give the S3 server"},
      {"[archive]\nlocation = 's3://fleet/../x'\nendpoint = 'http://127.0.0.1'", "s3://bucket"},
      {"[archive]\nlocation = 's3://fleet/'\nendpoint = 'http://127.0.0.1/'", "access_key_env"},
      {"[archive]\nlocation = 'fleet'\nendpoint = 'http://127.0.0.1'", "there is an endpoint"},
  }));
  CHECK_THROWS_WITH(read_archive_settings(Config::parse(toml, "waybill.toml")),
                    Catch::Contains(message));
}

TEST_CASE("a shipment is judged by the enrolment of its arrival", "[archive]") {
  EnrolmentHistory history;
  history.add("van", ten + 1h, {true, {"*"}});
  history.add("van", ten, {true, {"A"}});
  CHECK_FALSE(history.at({"van", ten - 1ms}).known);
  CHECK(history.at({"van", ten + 1h - 1ms}).vehicles == Texts{"A"});
  CHECK(history.at({"van", ten + 1h}).vehicles == Texts{"*"});
}

TEST_CASE("a correction larger than a parcel is split, and loses nothing", "[archive]") {
  Batch batch{"ford", "ford"};
  batch.records.readings.assign(wire::max_parcel_records + 1, {"V", ten});
  const Texts mended(2'500, "van/1/1");
  std::size_t readings = 0;
  std::size_t letters = 0;
  publish_correction(batch, {"van", ten, Pass::replay}, mended, [&](const kafka::Outgoing& record) {
    readings += wire::unpack(wire::decode_shipment(record.value)->parcels.at(0))->records.size();
    letters += letters_mended_by({.headers = record.headers}).size();
  });
  CHECK(readings == batch.records.size());
  CHECK(letters == mended.size());
}

TEST_CASE("a batch without raw copies is mended from its rejects", "[archive]") {
  Batch batch{"vans", "ford"};
  batch.records.readings.push_back({"V", ten});
  batch.records.rejects = {
      {.payload = R"({"vehicleId":"V","timestamp":"2026-03-01T10:00:01Z","speedMph":1})",
       .stamp = {2, ten}},
      {.payload = "{", .stamp = {3, ten}}};
  const Reparser::Outcome outcome = Reparser({}, {}).reparse(batch);
  CHECK(outcome.mended == std::vector<RecordNumber>{2});
  CHECK(outcome.batch.records.readings.at(0).measured_at == ten + 1s);
  CHECK(outcome.rejects == 1);
  CHECK(outcome.without_payload == 1);
}

TEST_CASE("the detectors' state of every release is restored", "[archive]") {
  std::size_t sets = 0;
  for (const auto& entry : std::filesystem::directory_iterator(WAYBILL_FIXTURES)) {
    if (!exists(entry.path() / "schemas")) continue;
    CHECK(Detector("V").restore(read_file(entry.path() / "detector-state")));
    ++sets;
  }
  CHECK(sets > 0);
}

}  // namespace
}  // namespace waybill::cloud
