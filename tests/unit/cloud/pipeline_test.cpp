#include <catch2/catch.hpp>

#include "cloud/bridge/relay.hpp"
#include "cloud/load/reading_batch.hpp"
#include "cloud/settings/settings.hpp"
#include "cloud/storage/postgres.hpp"
#include "cloud/unpack/routing.hpp"
#include "shared/wire/dead_letter.hpp"
#include "shared/wire/mqtt_topics.hpp"
#include "shared/wire/parcel.hpp"

using namespace waybill;
using namespace waybill::cloud;
using namespace std::chrono_literals;
using Catch::Contains;

namespace {

constexpr Time now = from_unix_ms(1'800'000'000'000);
constexpr RunId the_run{7};

/// Stands in for Kafka.
struct Topics {
  std::vector<kafka::Message> messages;

  void add(const kafka::Outgoing& record) {
    messages.push_back({.partition = {record.topic},
                        .key = std::string(record.key),
                        .value = std::string(record.value),
                        .headers = record.headers});
  }
  std::vector<wire::DeadLetter> letters() const {
    std::vector<wire::DeadLetter> all;
    for (const auto& message : messages) {
      if (message.partition.topic != topics::dlq) continue;
      all.push_back(*wire::decode_dead_letter(message.value));
    }
    return all;
  }
  std::vector<Reading> readings() const {
    std::vector<Reading> all;
    for (const auto& message : messages) {
      if (message.partition.topic != topics::telemetry) continue;
      auto telemetry = wire::decode_telemetry(message.value);
      all.insert(all.end(), telemetry->readings.begin(), telemetry->readings.end());
    }
    return all;
  }
};

struct BridgeBench : Topics {
  Relay relay;
  Relay::Ticket ticket = 0;
  bool has_room = true;

  Relay::Outcome take(const std::string& payload, const char* gateway = "van",
                      wire::Lane lane = wire::Lane::shipments) {
    return relay.take(wire::uplink_topic(lane, gateway), payload, now,
                      [&](const kafka::Outgoing& record, Relay::Ticket given) {
                        if (has_room) add(record);
                        ticket = given;
                        return has_room;
                      });
  }
};

std::string heartbeat(std::uint64_t token) {
  return wire::encode(wire::Shipment{.token = wire::Token{token}});
}

Reading reading(const char* vehicle, Time measured_at, double speed = 50) {
  Reading made{.vehicle_id = vehicle, .measured_at = measured_at, .stamp = {0, now}};
  made.signals.set(Signal::speed_kph, speed);
  return made;
}

wire::Parcel parcel(std::vector<Reading> readings, RecordNumber first = 1,
                    const char* format = "ford") {
  for (Reading& one : readings) one.stamp.number = first++;
  return *wire::pack(the_run, {"feed", format, {.readings = std::move(readings)}});
}

struct UnpackBench : Topics {
  Enrolment enrolment{.known = true, .vehicles = {"V*"}};
  Ledger ledger;
  Tally tally;

  void unpack(std::vector<wire::Parcel> parcels, Time received_at = now) {
    const Publish publish = [&](const auto& one) { add(one); };
    Dispatch dispatch(publish);
    unpack_shipment({.parcels = std::move(parcels)},
                    {{"van", received_at}, enrolment, publish, tally}, dispatch, ledger);
    dispatch.flush();
  }
  std::uint64_t delivered() { return ledger[{"van", the_run}].delivered.count(); }
};

Settings settings_with(const std::string& more) {
  return read_settings(Config::parse(
      "[postgres]\nurl = 'postgresql:///w'\n[kafka]\nbrokers = ['a:1', 'b:2']\n" + more, "w.toml"));
}

}  // namespace

TEST_CASE_METHOD(BridgeBench, "a receipt follows Kafka's delivery report", "[bridge]") {
  REQUIRE(take(heartbeat(5)) == Relay::Outcome::shipment);
  CHECK(messages[0].partition.topic == topics::raw);
  CHECK(*read_provenance(messages[0].headers) == Provenance{"van", now});
  CHECK(take(heartbeat(5)) == Relay::Outcome::repeat);

  SECTION("of success") {
    const auto answer = relay.settle(ticket, true, now + 1s);
    REQUIRE(answer);
    CHECK(answer->mqtt_topic == wire::receipt_topic("van"));
    CHECK(*wire::decode_receipt(answer->payload) == wire::Receipt{wire::Token{5}, now + 1s});
  }
  SECTION("but not of failure") {
    CHECK_FALSE(relay.settle(ticket, false, now));
  }
  CHECK_FALSE(relay.waiting_since());
  CHECK(take(heartbeat(5)) == Relay::Outcome::shipment);
}

TEST_CASE_METHOD(BridgeBench, "latest values and nonsense pass with no receipt", "[bridge]") {
  CHECK(take(heartbeat(5), "van", wire::Lane::latest) == Relay::Outcome::latest);
  CHECK(messages[0].partition.topic == topics::live);
  CHECK_FALSE(relay.settle(ticket, true, now));
  CHECK(take("nonsense") == Relay::Outcome::malformed);
  CHECK(messages[1].value == "nonsense");
  CHECK_FALSE(relay.settle(ticket, true, now));
}

TEST_CASE_METHOD(BridgeBench, "one gateway cannot fill the bridge", "[bridge]") {
  for (std::uint64_t token = 1; token <= Relay::most_pending_per_gateway; ++token) {
    take(heartbeat(token));
  }
  CHECK(take(heartbeat(99)) == Relay::Outcome::dropped);
  has_room = false;
  CHECK(take(heartbeat(99), "bus") == Relay::Outcome::dropped);
  has_room = true;
  CHECK(take(heartbeat(99), "bus") == Relay::Outcome::shipment);
}

TEST_CASE_METHOD(UnpackBench, "a refused reading is a dead letter that can be replayed",
                 "[unpack]") {
  unpack({parcel({reading("V1", now), reading("X1", now)})});
  REQUIRE(readings().size() == 1);
  REQUIRE(letters().size() == 1);
  const wire::DeadLetter letter = letters()[0];
  CHECK_THAT(letter.reason, Contains("not enrolled for the vehicle \"X1\""));
  CHECK_THAT(letter.payload, Contains(R"("vehicle_id":"X1")"));
  CHECK(letter.number == 2);
  CHECK(delivered() == 2);

  enrolment.vehicles = {"*"};
  unpack(wire::decode_shipment(letter.shipment)->parcels);
  CHECK(readings().back().vehicle_id == "X1");
  CHECK(tally.duplicates == 1);
}

TEST_CASE_METHOD(UnpackBench, "a reject is a dead letter with its own bytes", "[unpack]") {
  enrolment.feeds = {"*"};
  const Reject reject{"why", "line 2", "\xff{", "V1", {4, now}};
  unpack({*wire::pack(the_run, {"feed", "ford", {.rejects = {reject}}})});
  CHECK(letters() == std::vector{wire::DeadLetter{.run = the_run,
                                                  .number = 4,
                                                  .source = "feed",
                                                  .format = "ford",
                                                  .vehicle_id = "V1",
                                                  .reason = "why",
                                                  .place = "line 2",
                                                  .payload = "\xff{",
                                                  .accepted_at = now}});
  CHECK(tally.rejects == 1);
}

TEST_CASE_METHOD(UnpackBench, "impossible and unknown times are dead letters", "[unpack]") {
  Reading fast_clock = reading("V", now + 24h);
  fast_clock.stamp.accepted_at = now + 24h;
  Reading own_time = reading("V", now - 1h);
  own_time.stamp.accepted_at = {};
  Reading no_time = own_time;
  no_time.gateway_timed = true;
  unpack({parcel({reading("V", now + 5min), reading("V", now + 5min + 1ms),
                  reading("V", from_unix_ms(11'300)), fast_clock, own_time, no_time})});

  std::vector<RecordNumber> refused;
  for (const auto& letter : letters()) refused.push_back(letter.number);
  CHECK(refused == std::vector<RecordNumber>{2, 3, 4, 6});
  CHECK(readings().size() == 2);
}

TEST_CASE_METHOD(UnpackBench, "revocation counts from its own moment", "[unpack]") {
  enrolment.revoked_at = now + 1s;
  unpack({parcel({reading("V", now)})}, now);
  unpack({parcel({reading("V", now)}, 2)}, now + 1s);
  CHECK(readings().size() == 1);
  REQUIRE(letters().size() == 1);
  CHECK_THAT(letters()[0].reason, Contains("revoked"));
}

TEST_CASE_METHOD(UnpackBench, "a feed's vehicles pass on the feed's enrolment", "[unpack]") {
  unpack({parcel({reading("tram", now)}, 1, "gtfs-rt")});
  enrolment.feeds = {"feed"};
  unpack({parcel({reading("tram", now)}, 2, "ford"), parcel({reading("tram", now)}, 3, "gtfs-rt")});
  CHECK(letters().size() == 2);
  REQUIRE(readings().size() == 1);
  CHECK(readings()[0].vehicle_id == "feed:tram");
}

TEST_CASE_METHOD(UnpackBench, "a feed's vehicle keeps its id only if enrolled by name",
                 "[unpack]") {
  enrolment.feeds = {"*"};
  enrolment.vehicles = {"*", "bus-*"};
  unpack({parcel({reading("66", now)}, 1, "gtfs-rt"), parcel({reading("bus-1", now)}, 2, "gtfs-rt"),
          parcel({reading("66", now)}, 3, "ford")});
  std::vector<std::string> ids;
  for (const Reading& one : readings()) ids.push_back(one.vehicle_id);
  CHECK_THAT(ids, Catch::UnorderedEquals(std::vector<std::string>{"feed:66", "bus-1", "66"}));
}

TEST_CASE_METHOD(UnpackBench, "a parcel that cannot be opened is kept, counted and passed",
                 "[unpack]") {
  wire::Parcel bad = parcel({reading("V", now - 2s), reading("V", now - 1s)});
  if (GENERATE(true, false)) {
    bad.version = wire::parcel_version + 1;
  } else {
    bad.body[bad.body.size() / 2] ^= 1;
  }
  unpack({bad, parcel({reading("V", now)}, 3)});
  REQUIRE(letters().size() == 1);
  CHECK(wire::decode_shipment(letters()[0].payload)->parcels == std::vector{bad});
  CHECK(readings().size() == 1);
  CHECK(delivered() == 3);
}

TEST_CASE("a dead letter of any size comes back whole, and a cut one is refused", "[unpack]") {
  const wire::DeadLetter letter{.run = the_run,
                                .number = 3,
                                .reason = "why",
                                .payload = std::string(GENERATE(0, 9, 20'000'000), '\0'),
                                .accepted_at = now};
  const std::string bytes = wire::encode(letter);
  CHECK(bytes.size() < 100'000);
  CHECK((*wire::decode_dead_letter(bytes) == letter));
  CHECK_FALSE(wire::decode_dead_letter(bytes.substr(0, bytes.size() / 2)));
}

TEST_CASE("repeats within a turn merge as they would in the table", "[load]") {
  Reading first = reading("V", now, 10);
  first.extra = {{"gear", 1.0}};
  Reading again = reading("V", now, 20);
  again.signals.set(Signal::fuel_pct, 55);
  again.extra = {{"gear", 2.0}, {"door", true}};
  ReadingBatch batch;
  batch.add({"ford", {first}}, now + 1s);
  batch.add({"bmw", {again}}, now + 2s);
  batch.add({"ford", {again, reading("V", now - 1s)}}, now + 3s);

  const Pass pass = GENERATE(Pass::first, Pass::replace);
  const auto tracks = batch.take(pass);
  REQUIRE(tracks.size() == 2);
  REQUIRE(tracks[0].appended.size() == 2);
  const ReceivedReading& merged = tracks[0].appended[1];
  CHECK(merged.received_at == now + 1s);
  CHECK(merged.signals.get(Signal::speed_kph) == (pass == Pass::first ? 10 : 20));
  CHECK(merged.signals.get(Signal::fuel_pct) == 55);
  CHECK(merged.extra ==
        std::vector<Extra>{{"gear", pass == Pass::first ? 1.0 : 2.0}, {"door", true}});
}

TEST_CASE("text arrays are read as Postgres spells them", "[postgres]") {
  const std::string_view spelled = R"({V*,"a,b","q\"\\",""})";
  CHECK(pg::Field(spelled.data(), spelled.size()).texts() ==
        std::vector<std::string>{"V*", "a,b", "q\"\\", ""});
  CHECK(pg::Field("{}", 2).texts().empty());
}

TEST_CASE("settings pass Kafka's own through, and read shards", "[settings]") {
  const Settings settings =
      settings_with("[kafka.client]\nlinger.ms = 7\nacks = -1\n[bridge]\nshards = ['2 - 4', 9]");
  CHECK(settings.kafka.brokers == "a:1,b:2");
  CHECK(settings.kafka.client.at("linger.ms") == "7");
  CHECK(settings.shards == std::vector<unsigned>{2, 3, 4, 9});
}

TEST_CASE("settings that are unknown or would lose records are refused", "[settings]") {
  const auto [toml, message] = GENERATE(table<const char*, const char*>({
      {"client.acks = 1", "acks must stay all"},
      {"client.request.required.acks = 0", "acks must stay all"},
      {"client.'enable.idempotence' = false", "enable.idempotence"},
      {"client.'auto.offset.reset' = 'latest'", "auto.offset.reset"},
      {"client.'delivery.timeout.ms' = 5000", "message.timeout.ms"},
      {"client.'group.id' = 'mine'", "group.id"},
      {"client.'lingre.ms' = 1", "lingre.ms"},
      {"partitons = 3", "partitons"},
      {"retention = 7", "give a unit"},
      {"[bridge]\nshards = '0-64'", "not a shard"},
      {"[bridge]\nshards = '9-1'", "backwards"},
  }));
  CHECK_THROWS_WITH(settings_with(toml), Contains("w.toml:") && Contains(message));
}
