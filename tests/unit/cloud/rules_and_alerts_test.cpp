#include <catch2/catch.hpp>

#include "cloud/detect/rulebook.hpp"
#include "cloud/notify/message.hpp"
#include "cloud/notify/notify_settings.hpp"

namespace waybill::cloud {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;

constexpr Time noon = from_unix_ms(1'798'804'800'000);

RuleSet rules_of(const std::string& toml) {
  const Config file = Config::parse(toml, "waybill.toml");
  RuleSet rules = read_rules(file);
  file.reject_unknown_keys();
  return rules;
}

NotifySettings notify_of(const std::string& toml) {
  return read_notify_settings(Config::parse(toml, "waybill.toml"), ChannelSecrets::skip);
}

TEST_CASE("a vehicle goes by its first group, which inherits the fleet's rules", "[detect]") {
  const RuleSet rules = rules_of(R"(
      [detection]
      idling_after = "5m"
      [[group]]
      name = "trucks"
      vehicles = ["TRUCK-*", "\"odd\""]
      low_fuel_pct = 25
      disabled = ["idling"]
      [[group]]
      vehicles = "*-1"
      speed_limit_kph = 100)");
  const Rules& truck = rules.for_vehicle("TRUCK-1");
  CHECK(truck.idling_after == 5min);
  CHECK(truck.low_fuel_rearm_pct == 30);
  CHECK(truck.speed_limit_kph == 0);
  CHECK(!truck.raises(EventType::idling));
  CHECK(rules.for_vehicle("VAN-1").speed_limit_kph == 100);
  CHECK(rules.for_vehicle("VAN-2") == Rules{.idling_after = 5min});
  CHECK(rules_of(to_toml(rules)) == rules);
}

TEST_CASE("a rule that cannot work is refused", "[detect]") {
  CHECK_THROWS_WITH(rules_of("[detection]\nidle_after = 5"), Contains("idling_after"));
  CHECK_THROWS_WITH(rules_of("[detection]\nlow_fuel_pct = 150"), Contains("0 to 100"));
  CHECK_THROWS_WITH(rules_of("[detection]\nlow_fuel_rearm_pct = 10"),
                    Contains("under low_fuel_pct"));
  CHECK_THROWS_WITH(rules_of("[detection]\ndisabled = 'hardbrake'"), Contains("hard_brake"));
  CHECK_THROWS_WITH(rules_of("[[group]]\nname = 'vans'"), Contains("needs vehicles"));
}

TEST_CASE("rules hold from when they are set, and in the past only where it is rebuilt",
          "[detect]") {
  const auto limit = [](double kph) { return RuleSet{{.speed_limit_kph = kph}}; };
  const Rulebook rulebook({{noon, limit(50)}, {noon + 5h, limit(60)}, {noon + 9h, limit(70)}}, {},
                          {{"VAN-*", noon + 1h, noon + 2h, noon + 6h}});
  const auto limit_at = [&](const char* vehicle, Duration since) {
    return rulebook.regime(vehicle, noon + since).rules->speed_limit_kph;
  };
  CHECK(limit_at("VAN-1", -24h) == 50);
  CHECK(limit_at("VAN-1", 1h) == 60);
  CHECK(limit_at("BUS-1", 1h) == 50);
  CHECK(limit_at("VAN-1", 2h) == 50);
  CHECK(limit_at("VAN-1", 9h) == 70);
  CHECK(rulebook.regime("VAN-1", noon).until == noon + 1h);
  CHECK(rulebook.regime("BUS-1", noon).until == noon + 5h);
}

TEST_CASE("channels choose by type and vehicle, and mistakes in them are refused", "[notify]") {
  const std::string log = "[[channel]]\nname = 'a'\nkind = 'log'\n";
  const Channel channel =
      notify_of(log + "types = ['geofence_*']\nvehicles = 'VAN-*'").channels.at(0);
  CHECK(channel.takes("geofence_exit", "VAN-1"));
  CHECK(!channel.takes("idling", "VAN-1"));
  CHECK(!channel.takes("geofence_exit", "BUS-1"));
  CHECK(notify_of("").channels.at(0).kind == ChannelKind::log);

  CHECK_THROWS_WITH(notify_of(log + log), Contains("same name"));
  CHECK_THROWS_WITH(notify_of(log + "types = 'hard_break'"), Contains("hard_brake"));
  const std::string hook = "[[channel]]\nname = 'a'\nkind = 'webhook'\n";
  CHECK_THROWS_WITH(notify_of(hook + "url = 'https://example.com'"), Contains("secret_file"));
  CHECK_THROWS_WITH(notify_of(hook + "url = 'example.com/T0KEN'"),
                    Contains("https://") && !Contains("T0KEN"));
}

TEST_CASE("a late alert says how old it is", "[notify]") {
  const Alert alert{.summary = "VAN-1 is idling", .happened_at = noon, .raised_at = noon + 3min};
  CHECK(plain_text({"k", noon + 4min, {alert}}) == "VAN-1 is idling (2027-01-01 12:00:00 UTC)");
  const Message late{"k", noon + 6h + 5min, {alert}};
  CHECK(plain_text(late) == "VAN-1 is idling (2027-01-01 12:00:00 UTC, 6 h 5 min ago)");
  CHECK_THAT(webhook_body(late), Contains(R"("age_s":21900,"late":true)"));
}

TEST_CASE("a digest counts its alerts, and a name cannot mention a Slack channel", "[notify]") {
  Message digest{"k", noon,
                 std::vector<Alert>(12, {.type = "idling", .summary = "<!channel> & co"})};
  digest.alerts[0].type = "speeding";
  CHECK_THAT(plain_text(digest),
             Contains("12 alerts: 11 idling, 1 speeding\n") && Contains("and 2 more"));
  CHECK_THAT(slack_body(digest), Contains("&lt;!channel&gt; &amp; co") && !Contains("<"));
}

}  // namespace
}  // namespace waybill::cloud
