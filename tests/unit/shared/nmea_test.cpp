#include "shared/formats/nmea/nmea.hpp"

#include <fmt/core.h>

#include <catch2/catch.hpp>

#include "shared/formats/reject_list.hpp"

namespace waybill::formats {
namespace {

using Catch::Contains;

std::string sentence(std::string_view body) {
  unsigned sum = 0;
  for (const unsigned char byte : body) sum ^= byte;
  return fmt::format("${}*{:02X}\r\n", body, sum);
}

std::string rmc(std::string_view time, std::string_view date, char status = 'A') {
  return sentence(
      fmt::format("GNRMC,{},{},5206.000,N,00506.000,W,10.0,90.0,{},,", time, status, date));
}

std::string gga(std::string_view time, std::string_view separation = "47.0") {
  return sentence(
      fmt::format("GPGGA,{},5206.000,N,00506.000,W,1,08,1,3.5,M,{},M,,", time, separation));
}

Records parse(const std::string& text, std::optional<Time> trusted = {},
              const std::unique_ptr<Parser>& parser = make_nmea_parser({})) {
  const Context context{.vehicle_id = "van", .trusted_now = trusted};
  Parsed parsed;
  parser->parse(text, context, parsed);
  parser->finish(context, parsed);
  return parsed.records;
}

std::vector<std::string> times(const Records& records) {
  std::vector<std::string> all;
  all.reserve(records.readings.size());
  for (const Reading& reading : records.readings) all.push_back(format_time(reading.measured_at));
  return all;
}

TEST_CASE("the sentences of one fix make one reading, in whichever order", "[nmea]") {
  const std::string position = gga("100000.50");
  const std::string motion = rmc("100000.50", "010127");
  const Records records = parse(GENERATE_COPY(position + motion, motion + position + motion));
  REQUIRE(times(records) == std::vector<std::string>{"2027-01-01T10:00:00.500Z"});
  const Signals& signals = records.readings[0].signals;
  CHECK(signals.get(Signal::latitude) == 52.1);
  CHECK(signals.get(Signal::longitude) == -5.1);
  CHECK(signals.get(Signal::speed_kph) == 18.52);
  CHECK(signals.get(Signal::heading_deg) == 90);
  CHECK(signals.get(Signal::altitude_m) == 50.5);
}

TEST_CASE("a height above the sea is no altitude without the geoid's", "[nmea]") {
  const Records records = parse(gga("100000", "") + rmc("100000", "010127"));
  CHECK_FALSE(records.readings.at(0).signals.has(Signal::altitude_m));
}

TEST_CASE("no fix means no position", "[nmea]") {
  CHECK(parse(rmc("100000", "010127", 'V') + gga("100000") +
              sentence("GPGGA,100001,5206.000,N,00506.000,W,0,00,,,,,,,") +
              sentence("GPRMC,100002,A,5206.000,N,00506.000,W,1,1,010127,,,N") +
              sentence("GPRMC,100003,A,0000.000,N,00000.000,E,1,1,010127,,,A") +
              sentence("GPRMC,,V,,,,,,,,,,N"))
            .empty());
}

TEST_CASE("a fix with no date takes the last one, across midnight too", "[nmea]") {
  CHECK(times(parse(rmc("235959", "311226") + gga("000000"))).at(1) == "2027-01-01T00:00:00.000Z");
  CHECK(times(parse(gga("235959"), parse_time("2027-01-01T00:00:01Z"))).at(0) ==
        "2026-12-31T23:59:59.000Z");
  CHECK_THAT(parse(gga("100000") + gga("100001")).rejects.at(0).reason,
             Contains("2 fixes have no date"));
}

TEST_CASE("a live fix that is 1,024 weeks early is corrected, and an old log is left alone",
          "[nmea]") {
  const std::string fix = rmc("120000", "010703");
  CHECK(times(parse(fix, parse_time("2023-02-14T12:00:01Z"))).at(0) == "2023-02-14T12:00:00.000Z");
  CHECK(times(parse(fix, parse_time("2023-06-01T12:00:00Z"))).at(0) == "2003-07-01T12:00:00.000Z");
  CHECK(times(parse(fix)).at(0) == "2003-07-01T12:00:00.000Z");
}

TEST_CASE("a damaged sentence is a reject that says why, and costs no other", "[nmea]") {
  std::string flipped = rmc("100000", "010127");
  flipped[20] ^= 1;
  const Records records = parse(flipped + "noise\n" + rmc("100001", "320127") + "$GPGGA,1000" +
                                rmc("100002", "010127") + "12:00 " + rmc("100003", "010127"));
  CHECK(records.readings.size() == 2);
  REQUIRE(records.rejects.size() == 4);
  CHECK_THAT(records.rejects[0].reason, Contains("checksum should be"));
  CHECK_THAT(records.rejects[1].reason, Contains("not an NMEA sentence"));
  CHECK_THAT(records.rejects[2].reason, Contains("field 9"));
  CHECK_THAT(records.rejects[3].reason, Contains("no checksum"));
}

TEST_CASE("a flood of noise is gathered into one reject, and the fix after it is read", "[nmea]") {
  std::string noise;
  for (std::size_t i = 0; i < RejectList::max_separate + 3; ++i) noise += "x\n";
  const Records records = parse(noise + rmc("120000", "010126"));
  CHECK(records.readings.size() == 1);
  REQUIRE(records.rejects.size() == RejectList::max_separate + 1);
  CHECK(records.rejects.back().payload == "x\nx\nx");
}

TEST_CASE("gpsd's reports of one time make one reading", "[nmea]") {
  const Records records = parse(R"({"class":"VERSION","release":"3.22"}
{"class":"TPV","mode":1,"time":"2027-01-01T09:59:59.000Z","lat":1,"lon":1}
{"class":"TPV","mode":2,"time":"2027-01-01T10:00:00.000Z","lat":52.1,"lon":5,"speed":9}
{"class":"TPV","mode":3,"time":"2027-01-01T10:00:00.000Z","lat":52.1,"lon":5,"speed":10,"altHAE":50.5,"altMSL":3.5}
{"class":"TPV",)",
                                {}, make_gpsd_parser({}));
  REQUIRE(times(records) == std::vector<std::string>{"2027-01-01T10:00:00.000Z"});
  CHECK(records.readings[0].signals.get(Signal::speed_kph) == 36);
  CHECK(records.readings[0].signals.get(Signal::altitude_m) == 50.5);
  CHECK(records.rejects.size() == 1);
}

}  // namespace
}  // namespace waybill::formats
