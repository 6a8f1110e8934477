#include <catch2/catch.hpp>

#include "cloud/enrolment/roster.hpp"
#include "cloud/stack/child_log.hpp"
#include "cloud/stack/layout.hpp"
#include "cloud/stack/settings_file.hpp"
#include "shared/runtime/config.hpp"
#include "tests/unit/temporary_folder.hpp"

namespace waybill::cloud {
namespace {

using Catch::Contains;
using Globs = std::vector<std::string>;

std::string with_broker(std::string_view toml, const std::string& address) {
  return with_settings(
      toml, std::vector<ManagedSetting>{{"kafka", "brokers", toml_string(address)},
                                        {"api", "admin_token_file", toml_string("token")}});
}

TEST_CASE("up changes its own lines of waybill.toml and no other", "[stack]") {
  const std::string mine = "[ Kafka ] # mine\npartitions = 8\n\n[[channel]]\nbrokers = \"x\"\n";
  const std::string first = with_broker(mine, "a:1");
  const Config read = Config::parse(first, "waybill.toml");
  CHECK(read["kafka"]["brokers"].text() == "a:1");
  CHECK(read["kafka"]["partitions"].text() == "8");
  CHECK(read["channel"].items().at(0)["brokers"].text() == "x");
  CHECK(with_broker(first, "a:1") == first);
  CHECK(with_broker(first, "b:2") == with_broker(mine, "b:2"));
}

TEST_CASE("up never makes waybill.toml unreadable", "[stack]") {
  CHECK_THAT(with_broker("\xEF\xBB\xBF[kafka]\r\npartitions = 8", "a:1"), Contains("a:1"));
  CHECK_THROWS_WITH(with_broker("kafka = { partitions = 8 }", "a:1"), Contains("plain headers"));
}

TEST_CASE("a key that the user sets is the user's", "[stack]") {
  const std::string mine =
      "[kafka]\r\nbrokers = \"mine:1\"\r\n[api]\r\nadmin_token_env = \"T\"\r\n";
  CHECK(with_broker(mine, "a:1") == mine);
}

TEST_CASE("a child's log stays within twice its limit and keeps the newest", "[stack]") {
  const TemporaryFolder folder;
  const auto file = folder.path() / "child.log";
  ChildLog log(file, 100);
  for (int line = 0; line < 1000; ++line) log.append("line " + std::to_string(line) + "\n");

  CHECK(std::filesystem::file_size(file) <= 100);
  CHECK(std::filesystem::file_size(folder.path() / "child.log.1") <= 100);
  CHECK(read_file(file).ends_with("line 999\n"));
  CHECK(log.last_words().starts_with("line "));
  CHECK(log.last_words().ends_with("line 999"));
}

TEST_CASE("a folder keeps its ports and its number of brokers", "[stack]") {
  const TemporaryFolder folder;
  Layout first(folder.path(), true, 3);
  const auto port = first.port("api", 8080);
  first.check_and_save();

  Layout second(folder.path(), false, std::nullopt);
  CHECK(second.port("api", 8080) == port);
  CHECK(second.brokers() == 3);
  CHECK(second.cluster_id() == first.cluster_id());
  CHECK_THROWS_WITH(Layout(folder.path(), false, 1), Contains("--brokers 3"));
}

TEST_CASE("a roster reads the same however it was saved", "[stack]") {
  const auto roster = read_roster(
      GENERATE("name,vehicles,feeds\nvan-1,\"A*,B\",\nhub,,tfl\n",
               "\xEF\xBB\xBF"
               "Feeds;Gateway;Depot;Vehicles\r\n;van-1;North;A*, B\r\n;;;\r\ntfl; hub ;South;\r\n",
               "Our fleet, January\n\nNAME\tVEHICLE\tFEED\nvan-1\tA*;B\nhub\t\ttfl"));
  REQUIRE(roster);
  REQUIRE(roster->size() == 2);
  CHECK(roster->at(0).name == "van-1");
  CHECK(roster->at(0).vehicles == Globs{"A*", "B"});
  CHECK(roster->at(0).feeds.empty());
  CHECK(roster->at(1).name == "hub");
  CHECK(roster->at(1).feeds == Globs{"tfl"});
}

TEST_CASE("a mistake in a roster is named, and never allows everything", "[stack]") {
  const auto [csv, message] = GENERATE(table<std::string, std::string>(
      {{"van-1,A\n", "no header"},
       {"name,vehicles\n", "no gateway"},
       {"name,vehicels\nvan,A\n", "line 1: the header has no column vehicles"},
       {"name,vehicles\nvan,\n", "line 2: no vehicles and no feeds"},
       {"name,vehicles\nvan,A,B\n", "line 2: more fields"},
       {"Title\nname,vehicles\nvan,A\nvan,B\n", "line 4: van is on line 3 too"},
       {"name,vehicles\n../van,A\n", "cannot name a gateway"}}));
  const auto roster = read_roster(csv);
  REQUIRE_FALSE(roster);
  CHECK_THAT(roster.error().message, Contains(message));
}

}  // namespace
}  // namespace waybill::cloud
