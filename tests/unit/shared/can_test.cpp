#include <fmt/core.h>
#include <rapidcheck.h>

#include <catch2/catch.hpp>

#include "shared/formats/can/can_parser.hpp"
#include "shared/formats/can/dbc.hpp"
#include "shared/runtime/files.hpp"
#include "tests/unit/temporary_folder.hpp"

namespace waybill::formats {
namespace {

using Catch::Contains;
using Lines = std::vector<std::string>;

/// A parser of a DBC and a mapping that are given as text. Either may be empty.
std::unique_ptr<Parser> parser_of(std::string_view dbc, std::string_view mapping = "",
                                  FormatOptions options = {}) {
  const TemporaryFolder folder;
  if (!dbc.empty()) write_file(options.dbc.emplace_back(folder.path() / "van.dbc"), dbc);
  if (!mapping.empty()) write_file(options.mapping = folder.path() / "van.toml", mapping);
  return make_candump_parser(options);
}

Parsed parse(Parser& parser, std::string_view log) {
  Parsed parsed;
  parser.parse(log, {.vehicle_id = "van"}, parsed);
  return parsed;
}

/// Each reading's values as `name=value ...`.
Lines values_of(const Parsed& parsed) {
  Lines lines;
  for (const Reading& reading : parsed.records.readings) {
    std::string line;
    for (const SignalInfo& about : catalogue) {
      if (const auto value = reading.signals.get(about.signal)) {
        line += fmt::format(" {}={}", about.name, *value);
      }
    }
    for (const Extra& extra : reading.extra) {
      std::visit([&](const auto& value) { line += fmt::format(" {}={}", extra.name, value); },
                 extra.value);
    }
    lines.push_back(line.substr(1));
  }
  return lines;
}

/// Decodes frames such as `123#0A`, a second apart.
Lines decode(const std::unique_ptr<Parser>& parser, const Lines& frames) {
  std::string log;
  std::int64_t second = 1'800'000'000;
  for (const std::string& frame : frames) log += fmt::format("({}.0) can0 {}\n", second++, frame);
  const Parsed parsed = parse(*parser, log);
  CHECK(parsed.records.rejects.empty());
  return values_of(parsed);
}

constexpr std::string_view van_dbc = R"(
BO_ 1 Drive: 8 ECU
 SG_ Speed : 0|16@1+ (0.01,0) [0|200] "mph" X
 SG_ SpeedOk : 16|1@1+ (1,0) [0|1] "" X
 SG_ Fuel : 24|8@1+ (0.5,0) [0|0] "" X
 SG_ Key : 32|2@1+ (1,0) [0|3] "" X
BO_ 2 Lat: 4 ECU
 SG_ Deg : 0|32@1- (1e-7,0) [0|0] "deg" X
BO_ 3 Lon: 4 ECU
 SG_ Deg : 0|32@1- (1e-7,0) [0|0] "deg" X
BO_ 4 Fix: 1 ECU
 SG_ Type : 0|8@1+ (1,0) [0|0] "" X
VAL_ 1 Key 0 "Off" 1 "Accessory"
  2 "Run" 3 "SNA" ;
)";

TEST_CASE("a big-endian signal starts at its most significant bit", "[can]") {
  const auto parser = parser_of("BO_ 1 M: 2 X\n SG_ S : 7|16@0+ (0.1,0) [0|0] \"\" X\n");
  CHECK(decode(parser, {"001#1FC6"}) == Lines{"M.S=813.4"});
}

TEST_CASE("a field of any place, size and order holds the bits that the layout names", "[can]") {
  const auto agrees_bit_by_bit = [](bool big, bool is_signed) {
    can::Frame frame{.size = 64};
    for (std::uint8_t& byte : frame.data)
      byte = *rc::gen::resize(100, rc::gen::arbitrary<uint8_t>());
    const unsigned bits = *rc::gen::resize(100, rc::gen::inRange(1U, 65U));
    const can::Field field{
        .first_bit = *rc::gen::resize(100, rc::gen::inRange(0U, 513 - bits)),
        .bits = bits,
        .order = big ? can::ByteOrder::big : can::ByteOrder::little,
        .encoding = is_signed ? can::Encoding::signed_integer : can::Encoding::unsigned_integer};
    std::uint64_t expected = 0;
    for (unsigned i = 0; i < bits; ++i) {
      const unsigned at = big ? (field.first_bit + i) ^ 7 : field.first_bit + bits - 1 - i;
      const unsigned bit = frame.data[at / 8] >> at % 8 & 1;
      if (i == 0 && is_signed && bit == 1) expected = ~std::uint64_t{0};
      expected = expected << 1 | bit;
    }
    RC_ASSERT(field.raw_in(frame) == static_cast<std::int64_t>(expected));
  };
  CHECK(rc::check(agrees_bit_by_bit));
}

TEST_CASE("a multiplexer may follow its signals, and an unknown selector leaves the plain ones",
          "[can]") {
  const auto parser = parser_of(R"(BO_ 1 M: 3 X
 SG_ A m1 : 8|8@1+ (1,0) [0|0] "" X
 SG_ B m2 : 8|8@1- (1,0) [0|0] "" X
 SG_ Plain : 16|8@1+ (1,0) [0|0] "" X
 SG_ Page M : 0|8@1+ (1,0) [0|0] "" X)");
  CHECK(decode(parser, {"001#01FF07", "001#02FF07", "001#09FF07"}) ==
        Lines{"M.A=255 M.Plain=7 M.Page=1", "M.B=-1 M.Plain=7 M.Page=2", "M.Plain=7 M.Page=9"});
}

TEST_CASE("an OBD-II reply gives what it answers and nothing else", "[can]") {
  const auto parser = parser_of("");
  CHECK(decode(parser, {"7E8#03410D37", "7E9#03410D37AAAAAAAA", "18DAF110#03410582",
                        "7E8#06410C1AF80D3700", "7E8#0641A60001E24000"}) ==
        Lines{"speed_kph=55", "speed_kph=55", "coolant_c=90", "speed_kph=55 engine_rpm=1726",
              "odometer_km=12345.6"});
  // A request, a refusal, a freeze frame, an answer cut short twice, and part of a long message.
  CHECK(decode(parser, {"7DF#02010D", "7E8#037F0112", "7E8#04420D0037", "7E8#02410D37",
                        "7E8#04410C1A", "7E8#1014410D37000000"})
            .empty());
}

TEST_CASE("J1939 matches by PGN, and its error and not-available values are absent", "[can]") {
  const Lines frames{"18FEF100#FF0032FFFFFFFFFF", "18FEF100#FFFFFFFFFFFFFFFF",
                     "18FEF100#FFFFFEFFFFFFFFFF", "0CFEF117#FF0032FFFFFFFFFF",
                     "19FEF100#FF0032FFFFFFFFFF"};
  CHECK(decode(parser_of(""), frames) == Lines(2, "speed_kph=50"));
  const std::string dbc =
      "BO_ 2566844926 CCVS: 8 X\n SG_ V : 8|16@1+ (0.00390625,0) [0|0] \"\" X\n";
  CHECK(decode(parser_of(dbc), frames).empty());
  CHECK(decode(parser_of(dbc + "BA_ \"ProtocolType\" \"J1939\";"), frames) ==
        Lines(2, "CCVS.V=50"));
  CHECK(decode(parser_of(dbc, "j1939 = true\nbuilt_in = false\nextra.v = 'CCVS.V'"), frames) ==
        Lines(2, "v=50"));
}

TEST_CASE("the FMS signals need no DBC", "[can]") {
  CHECK(decode(parser_of(""), {"0CF00400#FFFFFF4814FFFFFF", "18FEFC27#FFBBFFFFFFFFFFFF",
                               "18FEEE00#6FFFFFFFFFFFFFFF", "18FEC1EE#40420F00FFFFFFFF",
                               "18FEF500#FFFFFFA024FFFFFF", "0CFE6CEE#FFFFFFFFFFFF8050"}) ==
        Lines{"engine_rpm=649", "fuel_pct=74.8", "coolant_c=71", "odometer_km=5000", "outside_c=20",
              "speed_kph=80.5"});
}

TEST_CASE("a faulty DBC gives warnings, and the rest of it loads", "[can]") {
  constexpr std::string_view dbc = R"(BO_ 1 Twice: 2 X
 SG_ Word : 0|16@1+ (1,0) [0|0] "" X
 SG_ 4WD : 0|1@1+ (1,0) [0|0] "" X
 SG_ Broken : 0|x@1+ (1,0) [0|0] "" X
CM_ BO_ 1 "A 5" screen, and a line that looks like a message:
BO_ 9 Ghost: 1 X
";
CM_ "No semicolon"
BO_ 2 Twice: 2 X
 SG_ Word : 0|8@1+ (1,0) [0|0] "" X
 SG_ Loop m1M : 8|8@1+ (1,0) [0|0] "" X
SG_MUL_VAL_ 2 Loop Loop 1-1;
)";
  const can::Dbc loaded = can::parse_dbc(dbc);
  CHECK(loaded.messages.size() == 2);
  std::string warnings;
  for (const std::string& warning : loaded.warnings) warnings += warning + "\n";
  CHECK_THAT(warnings, Contains("3: the name 4WD starts with a digit") &&
                           Contains("4: cannot read") && Contains("Twice.4WD overlaps") &&
                           Contains("two messages are named Twice") &&
                           Contains("Twice.Loop has no usable multiplexer"));
  CHECK(decode(parser_of(dbc), {"001#0101", "002#0501"}) ==
        Lines{"Twice.Word=257 Twice.4WD=1", "Twice.Word=5"});
}

TEST_CASE("a frame shorter than declared gives only the signals that it holds", "[can]") {
  CHECK(decode(parser_of(van_dbc), {"001#E80301FF02", "001#E803", "001#E8", "001#"}) ==
        Lines{"Drive.Speed=10 Drive.SpeedOk=1 Drive.Fuel=127.5 Drive.Key=2", "Drive.Speed=10"});
}

TEST_CASE("any bytes are safe as a DBC or as a log", "[can]") {
  const auto parser = parser_of(van_dbc);
  CHECK(rc::check("a damaged file", [&](const std::string& noise, std::uint16_t place) {
    std::string dbc(van_dbc);
    const can::Frame frame{.size = 64};
    for (const auto& message : can::parse_dbc(dbc.insert(place % dbc.size(), noise)).messages) {
      for (const can::Field& field : message.fields)
        RC_ASSERT((!message.holds(field, frame) || field.raw_in(frame) == 0));
    }
    std::string line = "(1800000000.0) can0 001#E80301FF02";
    for (const Reject& reject : parse(*parser, line.insert(place % 34, noise)).records.rejects) {
      RC_ASSERT(!reject.reason.empty());
    }
  }));
}

TEST_CASE("a mapping converts units, and leaves out what is invalid or not available", "[can]") {
  const auto parser = parser_of(van_dbc, R"(
    [signals]
    speed_kph = { from = "Drive.Speed", valid = "SpeedOk" }
    fuel_pct = { from = "drive.fuel", unit = "%", missing = [0xC8] }
    ignition = { from = "Drive.Key", values = { Off = false, Accessory = false, Run = true } }
    [extra]
    key = "Drive.Key")");
  CHECK(decode(parser, {"001#1027016402", "001#102700C801", "001#FFFF016403", "7E8#03410582"}) ==
        Lines{"speed_kph=160.93 fuel_pct=50 ignition=1 key=Run", "ignition=0 key=Accessory",
              "fuel_pct=50", "coolant_c=90"});
  CHECK(parse(*parser, "(1.0) can0 001#FFFF01").first_left_out ==
        "speed_kph of 1054.68 in frame 1 is out of range");
}

TEST_CASE("a position may come in two frames, and its validity in a third", "[can]") {
  const auto parser = parser_of(van_dbc, R"([signals]
    latitude = { from = "Lat.Deg", valid = { from = "Fix.Type", is = [2, 3] } }
    longitude = "Lon.Deg")");
  CHECK(values_of(parse(*parser, R"(
    (1.00) can0 002#0092FE1E
    (1.01) can0 003#80F0FA02
    (2.00) can0 004#03
    (2.00) can0 002#0092FE1E
    (2.01) can0 003#80F0FA02
    (3.00) can0 002#00000000
    (3.01) can0 003#00000000)")) == Lines{"latitude=52 longitude=5"});
}

TEST_CASE("a mistake in a mapping names the key and the remedy", "[can]") {
  const auto refuses = [](std::string_view mapping, const std::string& words) {
    CHECK_THROWS_WITH(parser_of(van_dbc, mapping), Contains(words));
  };
  refuses("signals.speed_kph = 'Drive.Sped'", R"(did you mean "Drive.Speed"?)");
  refuses("signals.speed_kph = 'Speed'", R"(did you mean "Drive.Speed"?)");
  refuses("signals.speed_kmh = 'Drive.Speed'", R"(did you mean "speed_kph"?)");
  refuses("signals.fuel_pct = 'Drive.Fuel'", R"(unit = "%")");
  refuses("signals.latitude = 'Lat.Deg'", "both latitude and longitude");
  refuses("signals.ignition = { from = 'Drive.Key', values.Runn = true }", "value table of Key");
  refuses("signals.speed_kph = { from = 'Drive.Speed', vaild = 'SpeedOk' }", "vaild");
  CHECK_THROWS_WITH(parser_of("hello"), Contains("no message (BO_) found"));
}

TEST_CASE("every form of candump's output gives the same frame", "[can]") {
  const std::string line = GENERATE("(1800000000.250000) can0 7E8#03410D37",
                                    "\xEF\xBB\xBF(1800000000.25) vcan10 7e8#03.41.0d.37 R\r\n",
                                    "(1800000000.250999) can0 7E8##103410D370000000000000000",
                                    "(1800000000.250000) can0 7E8#03410D3700000000_C",
                                    " (1800000000.250000)  can0  7E8   [4]  03 41 0D 37   '.A.7'",
                                    " (1800000000.250000)  can0  RX - -  7E8  [04]  03 41 0D 37");
  const Parsed parsed = parse(*parser_of(""), line);
  REQUIRE(values_of(parsed) == Lines{"speed_kph=55"});
  CHECK(unix_ms(parsed.records.readings[0].measured_at) == 1'800'000'000'250);
}

TEST_CASE("a bad line is a reject, and remote and error frames are passed over", "[can]") {
  const Parsed parsed = parse(*parser_of(""), R"((1.0) can0 7E8#R
(1.0) can0 20000080#0000000000000000
(1.0) can0 7E8#03410D3
(1.0) can0 7E8#03410D370000000000
(2027-01-01 10:00:00.0) can0 7E8#03410D37
hello
(1.0) can0 7E8#03410D37)");
  CHECK(values_of(parsed) == Lines{"speed_kph=55"});
  REQUIRE(parsed.records.rejects.size() == 4);
  CHECK(parsed.records.rejects[0].where == "line 3");
  CHECK_THAT(parsed.records.rejects[2].reason, Contains("seconds since 1970"));
}

TEST_CASE("for the sampler, the best supplier on a bus speaks until it falls silent", "[can]") {
  const auto parser = parser_of("", "", {.sampled = true});
  CHECK(values_of(parse(*parser, R"(
    (10.00) can0 18FEF100#FF0032
    (10.01) can0 18FEF100#FF0033
    (10.20) can0 18FEF131#FF0034
    (11.00) can0 7E8#03410D37
    (12.50) can0 7E8#03410D38
    (12.70) can0 18FEF100#FF0039)")) == Lines{"speed_kph=50", "speed_kph=56", "speed_kph=57"});
}

}  // namespace
}  // namespace waybill::formats
