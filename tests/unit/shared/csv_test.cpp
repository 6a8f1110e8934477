#include "shared/formats/csv.hpp"

#include "shared/formats/time_zone.hpp"
#include "shared/formats/units.hpp"
#include "tests/unit/shared/mapped.hpp"

using namespace waybill;
using namespace waybill::formats;
using namespace waybill::test;
using Catch::Contains;

namespace {

using Rows = std::vector<std::vector<std::string>>;

Rows rows_of(std::string_view text, std::size_t step) {
  Rows rows;
  CsvStream stream([&](const CsvRow& row) {
    rows.emplace_back(row.fields.begin(), row.fields.end());
    if (!row.problem.empty()) rows.back() = {"broken line " + std::to_string(row.line)};
  });
  for (std::size_t at = 0; at < text.size(); at += step) stream.feed(text.substr(at, step));
  stream.finish();
  return rows;
}

std::unique_ptr<Parser> csv_parser(const std::string& more = "") {
  return make_csv_parser(Config::parse(
      more + "\ntime = 't'\n[signals]\nspeed_kph = 'speed'\nodometer_km = 'odo'", "m.toml"));
}

Parsed csv(std::string_view text, const std::string& more = "") {
  return parse_whole(*csv_parser(more), text);
}

}  // namespace

TEST_CASE("CSV rows are the same wherever the file is cut", "[csv]") {
  const std::size_t step = GENERATE(1, 2, 5, 1'000);
  CHECK(rows_of("\xEF\xBB\xBF"
                "a;b\r\n\r\n;\r\n \"x;\"\"y\"\"\r\nz\" ; 5\" \r\"\"\"\";\"\"\"q\"\n1;",
                step) == Rows{{"a", "b"}, {"x;\"y\"\r\nz", "5\""}, {"\"", "\"q"}, {"1", ""}});
  CHECK(rows_of("a,b\n1,\"open\n2,\"x\"\n3,\"open\n4,y\n", step) ==
        Rows{{"a", "b"}, {"broken line 2"}, {"2", "x"}, {"broken line 4"}, {"4", "y"}});
}

TEST_CASE("a CSV file as people save it gives the clean file's readings", "[csv]") {
  const Records clean = csv("t,speed,odo\n1798797600,51.5,1234.5\n1798797601,1.125,\n").records;
  REQUIRE(clean.readings.size() == 2);
  const std::string file =
      GENERATE(as<std::string>(),
               "\xEF\xBB\xBFt,speed,odo\r\n1798797600,51.5,1234.5\r\n,,\r\n\r\n1798797601,1.125,",
               "t;speed;odo\n1798797600;51,5;1.234,5\n1798797601;1,125;\n",
               "sep=;\nt;speed;odo\n1798797600;51.5;1234.5\n1798797601;1.125;N/A\n",
               "Trip report, van 3\n\nODO\tT\t Speed \tNotes\n1 "
               "234,5\t1798797600\t51,5\t\n\t1798797601\t1,125\tok\n",
               "\"t\",\"speed\",\"odo\",\n\"1798797600\",\"51.5\",\"1,234.5\",\n\"1798797601\",\"1."
               "125\",\"\",\n",
               "t,speed,odo\r1798797600,51.5,1234.5\rt,speed,odo\r1798797601,1.125,\r");
  INFO(file);
  CHECK(csv(file).records == clean);
  CHECK(parse_in_pieces(*csv_parser(), file, 3).records == clean);
}

TEST_CASE("a number that could have decimals or thousands is never guessed", "[csv]") {
  const std::string number = GENERATE("1.234", "1,234");
  const std::string file = "t;speed;odo\n1798797600;50;" + number + "\n";
  CHECK_FALSE(only_reading(csv(file)).signals.has(Signal::odometer_km));
  CHECK_THAT(csv(file).first_left_out, Contains("line 2") && Contains("set decimal"));
  const auto odometer = [&](const std::string& mark) {
    return only_reading(csv(file, "decimal = '" + mark + "'")).signals.get(Signal::odometer_km);
  };
  CHECK(odometer(".") == (number == "1.234" ? 1.234 : 1'234));
  CHECK(odometer(",") == (number == "1,234" ? 1.234 : 1'234));
}

TEST_CASE("a bad CSV row is a reject that carries its header", "[csv]") {
  const std::string bad = GENERATE("soon,5,6\n", "1798797601,5,5,6\n", "1798797601,5\n",
                                   "1798797601,\"5,6\n", "1798797601,x,y\n");
  const std::string file = "Title\nt,speed,odo\n1798797600,1,2\n" + bad + "1798797602,1,2\n";
  const Records records = csv(file).records;
  CHECK(records.readings.size() == 2);
  REQUIRE(records.rejects.size() == 1);
  CHECK(records.rejects[0].where == "line 4");
  CHECK(records.rejects[0].payload == "Title\nt,speed,odo\n" + bad);
  CHECK(parse_in_pieces(*csv_parser(), file, 4).records == records);
}

TEST_CASE("a header that does not fit the mapping is named", "[csv]") {
  CHECK_THAT(only_reason(csv("when,speed,odo\n1798797600,1,2\n")), Contains("no column \"t\""));
  CHECK_THAT(only_reason(csv("t,speed,speed\n1798797600,1,2\n")), Contains("two columns"));
  CHECK_THAT(csv("t,sped,odo\n1798797600,1,2\n").first_left_out, Contains("did you mean \"sped\""));
}

TEST_CASE("a mapping can name the columns of a file with no header", "[csv]") {
  CHECK(only_reading(csv("7|1798797600", "columns = ['speed', 't']"))
            .signals.get(Signal::speed_kph) == 7);
}

TEST_CASE("joined exports may repeat their header, mark and trailing comma included", "[csv]") {
  const std::string file = "\xEF\xBB\xBFt, [speed],odo,\n1798797600,5,1,\n";
  const Parsed parsed = parse_whole(*csv_parser(), file + file);
  CHECK(parsed.records.readings.size() == 2);
  CHECK(parsed.records.rejects.empty());
  CHECK(parsed.values_left_out == 0);
}

TEST_CASE("a list or a version in another column does not decide the decimal mark", "[csv]") {
  const char* file = GENERATE("t,speed,odo,doors\n1798797600,5,123.456,\"1,2\"\n",
                              "t;speed;odo;firmware\n1798797600;5,5;123,456;2.1\n");
  const Reading reading = only_reading(parse_whole(*csv_parser(), file));
  CHECK(reading.signals.steps(Signal::odometer_km) == 123'456);
}

TEST_CASE("units convert in the spellings that people use", "[units]") {
  CHECK((*find_conversion("Miles per hour", "km/h"))(10) == Approx(16.09344));
  CHECK((*find_conversion("deg F", "degC"))(212) == Approx(100));
  CHECK((*find_conversion("degC", "F"))(100) == Approx(212));
  CHECK((*find_conversion("u/min", "rpm"))(800) == 800);
  CHECK_FALSE(find_conversion("", "km"));
}

TEST_CASE("a zone is a name or an offset, and never a path", "[zones]") {
  const auto offset = [](std::string_view name) {
    return TimeZone::find(name)->to_local(Time{}).time_since_epoch();
  };
  CHECK(offset("Asia/Tokyo") == std::chrono::hours(9));
  CHECK(offset("UTC-03:30") == -std::chrono::minutes(210));
  CHECK(offset("utc") == Duration::zero());
  CHECK_FALSE(TimeZone::find("/usr/share/zoneinfo/UTC"));
  CHECK_FALSE(TimeZone::find("../zoneinfo/UTC"));
}
