#include <rapidcheck.h>

#include "shared/formats/reject_list.hpp"
#include "shared/model/text.hpp"
#include "tests/unit/shared/mapped.hpp"

using namespace waybill;
using namespace waybill::formats;
using namespace waybill::test;
using Catch::Contains;

namespace {

Parsed shipped(const std::string& format, std::string_view payload) {
  return parse_whole(*make_parser({.format = format}), payload);
}

Parsed mapped(std::string_view mapping, std::string_view payload) {
  return parse_whole(*make_json_parser(Config::parse(mapping, "m.toml")), payload);
}

std::string ford(const std::string& fields = R"("speedMph":62)") {
  return R"({"vehicleId":"F","timestamp":"2027-01-01T10:00:00Z",)" + fields + "}";
}

std::string time_from(const std::string& keys, const std::string& json) {
  const Parsed parsed = mapped("time = { from = 't'" + keys + " }\nsignals.speed_kph = 'v'",
                               R"({"v":1,"t":)" + json + "}");
  return parsed.records.readings.empty() ? only_reason(parsed)
                                         : format_time(only_reading(parsed).measured_at);
}

}  // namespace

TEST_CASE("the three simulated makers give the same reading", "[mapping]") {
  const auto [format, speed, payload] = GENERATE(table<std::string, double, std::string>({
      {"ford", 99.78,
       R"({"vehicleId":"V","timestamp":"2027-01-01T10:00:00Z","speedMph":62,"fuelLevelPct":55.5,)"
       R"("engineTempF":194,"latitude":52.09,"longitude":5.12,"ignitionOn":true})"},
      {"toyota", 100,
       R"({"vehicle_id":"V","recorded_at_ms":1798797600000,"velocity_kmh":100,"fuel_ratio":0.555,)"
       R"("coolant_temp_c":90,"gps":{"lat":52.09,"lon":5.12},"engine_on":true})"},
      {"bmw", 100,
       R"({"fahrzeug_id":"V","zeitstempel":"2027-01-01T11:00:00+01:00","geschwindigkeit_kmh":100,)"
       R"("tankfuellung_prozent":55.5,"motortemperatur_c":90,"position":{"breite":52.09,"laenge":5.12},"zuendung":"AN"})"},
  }));
  Reading expected{.vehicle_id = "V", .measured_at = from_unix_ms(1'798'797'600'000)};
  expected.signals.set(Signal::speed_kph, speed);
  expected.signals.set(Signal::fuel_pct, 55.5);
  expected.signals.set(Signal::coolant_c, 90);
  expected.signals.set(Signal::latitude, 52.09);
  expected.signals.set(Signal::longitude, 5.12);
  expected.signals.set(Signal::ignition, 1);
  CHECK(only_reading(shipped(format, payload)) == expected);
}

TEST_CASE("arrays, lines and indented JSON give the same records, cut anywhere", "[mapping]") {
  const std::string one = ford(R"("note":"}{ \" ],[","list":[{"a":1},{"b":[]}],"speedMph":62)");
  const std::string indented = "{\n  \"list\": [\n{\"a\":1},\n{}\n],\n" + ford().substr(1);
  const std::string file = GENERATE_COPY(
      one + "\n" + one + "\n", "\xEF\xBB\xBF" + one + "\r\n\r\n" + one, "[" + one + "," + one + "]",
      "[\n" + indented + ",\n" + indented + "\n]\n", indented + indented);
  const Records whole = shipped("ford", file).records;
  CHECK(whole.readings == std::vector(2, only_reading(shipped("ford", ford()))));
  CHECK(whole.rejects.empty());
  for (const std::size_t step : {1, 7, 100}) {
    CHECK(parse_in_pieces(*make_parser({.format = "ford"}), file, step).records == whole);
  }
}

TEST_CASE("a broken line is a reject with its bytes, and its neighbours go through", "[mapping]") {
  std::vector<std::string> lines{"garbage", "42", ford("\"x\":\"\xFF\""), ford(R"("x":yes)"),
                                 ford("\"x\":" + std::string(70, '[') + std::string(70, ']'))};
  const std::string whole = ford(R"("a":[{"b":1},2],"speedMph":62)");
  for (std::size_t cut = 1; cut < whole.size(); ++cut) lines.push_back(whole.substr(0, cut));
  for (const std::string& broken : lines) {
    INFO(broken);
    const std::string file = ford() + "\n" + broken + "\n" + ford() + "\n" + ford() + "\n";
    const Records records = shipped("ford", file).records;
    CHECK(records.readings.size() == 3);
    REQUIRE(records.rejects.size() == 1);
    CHECK(records.rejects[0].payload == broken);
    CHECK(records.rejects[0].where == "line 2");
    CHECK(parse_in_pieces(*make_parser({.format = "ford"}), file, 5).records == records);
  }
}

TEST_CASE("a bad element of an array is rejected alone", "[mapping]") {
  const Records records =
      shipped("ford", "[" + ford() + R"(,{"speedMph":},null,)" + ford() + "]").records;
  CHECK(records.readings.size() == 2);
  REQUIRE(records.rejects.size() == 2);
  CHECK(records.rejects[0].payload == R"({"speedMph":})");
  CHECK(records.rejects[0].where == "line 1, element 2");
}

TEST_CASE("an unusable value is left out and counted, and an unknown one is not zero",
          "[mapping]") {
  const auto [fields, left_out] = GENERATE(table<std::string, unsigned>({
      {R"("fuelLevelPct":101)", 1},
      {R"("fuelLevelPct":1e999)", 1},
      {R"("fuelLevelPct":-Infinity)", 1},
      {R"("fuelLevelPct":NaN)", 0},
      {R"("iccid":89014103211118510720)", 0},
      {R"("fuelLevelPct":"full")", 1},
      {R"("fuelLevelPct":true)", 1},
      {R"("fuelLevelPct":[5])", 1},
      {R"("fuelLevelPct":"1,234")", 1},
      {R"("ignitionOn":2)", 1},
      {R"("latitude":0,"longitude":0)", 1},
      {R"("latitude":52)", 1},
      {R"("fuelLevelPct":{})", 0},
      {R"("fuelLevelPct":null)", 0},
      {R"("fuelLevelPct":"N/A")", 0},
      {R"("fuelLevelPct":"")", 0},
  }));
  INFO(fields);
  const Parsed parsed = shipped("ford", ford(fields + R"(,"speedMph":62)"));
  CHECK(only_reading(parsed) == only_reading(shipped("ford", ford())));
  CHECK(parsed.values_left_out == left_out);
}

TEST_CASE("a place on the prime meridian is a position", "[mapping]") {
  const Reading reading = only_reading(shipped("ford", ford(R"("latitude":51.48,"longitude":0)")));
  CHECK(reading.signals.get(Signal::longitude) == 0.0);
}

TEST_CASE("numbers as strings and keys in another case give the clean result", "[mapping]") {
  const std::string fields = GENERATE(
      as<std::string>(), R"("speedMph":" 62 ")", R"("SPEEDMPH":62)", R"("speedMph":"62,0")",
      R"("speedMph":"62 mph")", R"("speedMph":62,"SpeedMph":1)", R"("SpeedMph":1,"speedMph":62)");
  CHECK(only_reading(shipped("ford", ford(fields))) == only_reading(shipped("ford", ford())));
}

TEST_CASE("keys give the same reading in any order, whatever order came before", "[mapping]") {
  std::array<std::string, 5> keys{R"("B":0,)", R"("a":1,)", R"("b":2,)", R"("other":9,)",
                                  R"("CC":3,)"};
  std::ranges::sort(keys);
  std::string lines;
  do {
    lines += "{" + keys[0] + keys[1] + keys[2] + keys[3] + keys[4] + R"("t":1798797600})" + "\n";
  } while (std::ranges::next_permutation(keys).found);
  const Parsed parsed = mapped("time = 't'\nextra = { a = 'a', b = 'b', c = 'cc' }", lines);
  REQUIRE(parsed.records.readings.size() == 120);
  for (const Reading& reading : parsed.records.readings) {
    REQUIRE(reading.extra == std::vector<Extra>{{"a", 1.0}, {"b", 2.0}, {"c", 3.0}});
  }
}

TEST_CASE("times with one meaning need no format", "[mapping]") {
  const std::string json = GENERATE(
      as<std::string>(), "1798797600.012", "1798797600012", "1798797600012000",
      "1798797600012000000", R"("1798797600012")", R"("2027-01-01T10:00:00.012Z")",
      R"("2027-01-01 11:00:00.012")", R"("2027/01/01 11:00:00.012")", R"("20270101T100000.012Z")",
      R"("1.1.2027 11:00:00.012")", R"("Fri, 01 Jan 2027 10:00:00.012 GMT")",
      R"("2027-01-01 10:00:00.012 UTC")", R"("Jan 1, 2027 11:00:00.012 AM")");
  CHECK(time_from(", zone = 'Europe/Paris'", json) == "2027-01-01T10:00:00.012Z");
}

TEST_CASE("no time is guessed or invented", "[mapping]") {
  const std::string paris = ", zone = 'Europe/Paris'";
  CHECK_THAT(time_from(paris, R"("01/02/2027 10:00:00")"), Contains("give the time a format"));
  CHECK_THAT(time_from(paris, R"("01-02-27 10:00:00")"), Contains("give the time a format"));
  CHECK_THAT(time_from(paris, R"("2027-01-02")"), Contains("not a date and time"));
  CHECK_THAT(time_from("", R"("2027-01-02 10:00:00")"), Contains("zone"));
  CHECK_THAT(time_from(paris, R"("2026-10-25 02:30:00")"), Contains("twice"));
  CHECK_THAT(time_from(paris, R"("2026-03-29 02:30:00")"), Contains("skipped"));
  CHECK_THAT(time_from("", "null"), Contains("no time"));
  CHECK_THAT(time_from("", "0"), Contains("no count"));
  CHECK_THAT(time_from("", R"("1.7988E+09")"), Contains("rounded"));
  CHECK_THAT(time_from(", format = 'unix_s'", "1e300"), Contains("out of range"));
  const std::string day_first = paris + ", format = '%d/%m/%Y %H:%M'";
  CHECK(time_from(day_first, R"("01/02/2027 10:00")") == "2027-02-01T09:00:00.000Z");
  CHECK_THAT(time_from(day_first, R"("01/02/27 10:00")"), Contains("not a real time"));
  CHECK_THAT(time_from(day_first, R"("31/02/2027 10:00")"), Contains("not a real time"));
  // An impossible time is passed on as it was sent, to become a dead letter.
  CHECK(time_from("", R"("0001-01-01T00:00:00Z")") == "0001-01-01T00:00:00.000Z");
}

TEST_CASE("only a mapping that asks for it takes the gateway's clock", "[mapping]") {
  const Reading reading =
      only_reading(mapped("time.gateway_clock = true\nsignals.speed_kph = 'v'", R"({"v":1})"));
  CHECK(reading.gateway_timed);
  CHECK(reading.measured_at == from_unix_ms(42));
}

TEST_CASE("units come from the payload in any spelling", "[mapping]") {
  const auto odometer = [](const std::string& unit) {
    return shipped("toyota-connected",
                   R"({"payload":{"timestamp":"2027-01-01T10:00:00Z","fuelLevel":5,)"
                   R"("odometer":{"value":100,"unit":)" +
                       unit + "}}}");
  };
  CHECK(only_reading(odometer(R"("km")")).signals.get(Signal::odometer_km) == 100);
  CHECK(only_reading(odometer(R"("Km")")).signals.get(Signal::odometer_km) == 100);
  CHECK(only_reading(odometer(R"("mi")")).signals.get(Signal::odometer_km) == 160.934);
  CHECK_THAT(odometer(R"("furlong")").first_left_out, Contains("unknown unit"));
  CHECK_THAT(odometer("null").first_left_out, Contains("no unit"));
}

TEST_CASE("a reply with no reading is a reject that says why", "[mapping]") {
  CHECK_THAT(only_reason(shipped("toyota-connected",
                                 R"({"status":{"messages":[{"description":"Gone"}]}})")),
             Contains("the sender says \"Gone\""));
  CHECK_THAT(only_reason(shipped("ford", R"({"error":"slow down"})")), Contains("slow down"));
  CHECK_THAT(
      only_reason(shipped(
          "bmw-app", R"({"state":{"lastUpdatedAt":"0001-01-01T00:00:00Z","currentMileage":5}})")),
      Contains("stands for no time"));
  CHECK_THAT(only_reason(shipped("ford", std::string("\xFF\xFE{\0}\0", 6))), Contains("UTF-8"));
}

TEST_CASE("signals with their own times become one reading for each time", "[mapping]") {
  const Parsed parsed = shipped("smartcar", R"({"data":{"vehicle":{"id":7},"signals":[
    {"code":"lowvoltagebattery-stateofcharge","body":{"value":99},"meta":{"oemUpdatedAt":1798797600000}},
    {"code":"odometer-traveleddistance","body":{"value":9,"unit":"km"},"meta":{"oemUpdatedAt":1798797601000}},
    {"code":"internalcombustionengine-fuellevel","body":{"value":5},"meta":{"oemUpdatedAt":0}},
    {"code":"tractionbattery-stateofcharge","body":{"value":54},"meta":{"oemUpdatedAt":1798797600000}}]}})");
  const auto& readings = parsed.records.readings;
  REQUIRE(readings.size() == 2);
  CHECK(readings[0].vehicle_id == "7");
  CHECK(readings[0].signals.get(Signal::battery_pct) == 54);
  CHECK(readings[1].signals.get(Signal::odometer_km) == 9);
  CHECK(parsed.values_left_out == 1);
}

TEST_CASE("a position sent as two records is joined only within one fix", "[mapping]") {
  const Parsed parsed = shipped("openxc", R"({"name":"longitude","value":4,"timestamp":1798797600.0}
    {"name":"latitude","value":52,"timestamp":1798797600.2}
    {"name":"headlamp_status","value":true,"timestamp":1798797600.201}
    {"name":"longitude","value":5,"timestamp":1798797600.202})");
  CHECK(only_reading(parsed).signals.get(Signal::latitude) == 52);
  CHECK(only_reading(parsed).signals.get(Signal::longitude) == 5);
  CHECK(parsed.values_left_out == 1);
}

TEST_CASE("a rejected record under a path can be parsed again alone", "[mapping]") {
  const std::string mapping = "records = 'a.rows'\nvehicle = '$.car'\nsignals.speed_kph = '[1]'\n";
  const Records records =
      mapped(mapping + "time = '[0]'", R"({"a":{"rows":[[1798797600,1],[5,2]]},"car":"C"})")
          .records;
  CHECK(records.readings.size() == 1);
  REQUIRE(records.rejects.size() == 1);
  CHECK(records.rejects[0].where == "line 1, record 2");
  const Reading again = only_reading(
      mapped(mapping + "time = { from = '[0]', format = 'unix_s' }", records.rejects[0].payload));
  CHECK(again.vehicle_id == "C");
  CHECK(again.signals.get(Signal::speed_kph) == 2);
}

TEST_CASE("scales, markers, enumerations and extra signals apply", "[mapping]") {
  const Reading reading = only_reading(mapped(
      R"(time = "t"
    [signals]
    coolant_c = { from = '"raw.temp"', scale = 0.5, offset = 12, unit = "°F" }
    fuel_pct = { from = "fuel", missing = [255] }
    [extra]
    gear = { from = "g", values = { 3 = "drive" } }
    sim = "sim"
    door = "door"
    firmware = { from = "fw", text = true })",
      R"({"t":1798797600,"raw.temp":400,"fuel":"255.0","g":3,"sim":"007","door":"TRUE","fw":"4.20"})"));
  CHECK(reading.signals.get(Signal::coolant_c) == 100);
  CHECK_FALSE(reading.signals.has(Signal::fuel_pct));
  using namespace std::string_literals;
  CHECK(reading.extra ==
        std::vector<Extra>{
            {"gear", "drive"s}, {"sim", "007"s}, {"door", true}, {"firmware", "4.20"s}});
}

TEST_CASE("a mistake in a mapping names its line and the remedy", "[mapping]") {
  const auto [line, advice] = GENERATE(table<std::string, std::string>({
      {"signals.speed_kph = { from = 'v', unit = 'kmh/h' }", "did you mean \"km/h\""},
      {"signals.speed_kph = { from = 'v', unit = 'km' }", "cannot convert"},
      {"signals.speed_kmh = 'v'", "did you mean \"speed_kph\""},
      {"signals.speed_kph = { from = 'v', units = 'mph' }", "units"},
      {"signals.speed_kph = 'a[b'", "is not a path"},
      {"speed_kph = 'v'", "below a line [signals]"},
      {"signals.vehicle_id = 'v'", "write it as vehicle"},
      {"signals.latitude = 'v'", "both latitude and longitude"},
      {"extra.x = { from = 'v', time = { from = 't', zone = 'Mars/Base' } }", "unknown time zone"},
      {"extra.x = { from = 'v', time = { from = 't', format = '%H:%M' } }", "needs a year"},
  }));
  CHECK_THROWS_WITH(mapped("time = 't'\n" + line, ""), Contains("m.toml:2") && Contains(advice));
}

TEST_CASE("a flood of bad records is gathered, and none of its bytes is lost", "[mapping]") {
  std::string flood;
  for (std::size_t i = 0; i < RejectList::max_separate + 500; ++i) flood += "x\n";
  const Records records = shipped("ford", flood + ford()).records;
  CHECK(records.readings.size() == 1);
  REQUIRE(records.rejects.size() == RejectList::max_separate + 1);
  CHECK(records.rejects.back().payload + "\n" == flood.substr(0, 1'000));
}

TEST_CASE("damage to one line of JSON never costs another", "[mapping]") {
  const auto parser = make_parser({.format = "ford"});
  const bool holds = rc::check([&] {
    std::string line = ford();
    const int changes = *rc::gen::inRange(1, 5);
    for (int i = 0; i < changes; ++i) {
      line[*rc::gen::inRange<std::size_t>(4, line.size())] =
          *rc::gen::elementOf(std::string("{}[]\",:\\ \xC3"));
    }
    const Records records =
        parse_whole(*parser, line + "\n" + ford() + "\n" + ford() + "\n").records;
    RC_ASSERT(records.readings.size() >= 2U);
    RC_ASSERT(records.size() >= 3U);
    for (const Reject& reject : records.rejects) RC_ASSERT(is_text(reject.reason));
  });
  CHECK(holds);
}
