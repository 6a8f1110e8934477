// Bombs, and the inputs with which the fuzzers in tests/fuzz have found faults.

#include <sys/resource.h>

#include <catch2/catch.hpp>

#include "shared/runtime/config.hpp"
#include "shared/wire/parcel.hpp"

using namespace waybill;
using Catch::Contains;

namespace {

/// A zstd frame of `blocks` runs of 128 KiB, whose header states some size.
std::string zstd_bomb(std::uint64_t stated_bytes, int blocks) {
  std::string frame("\x28\xB5\x2F\xFD\xC0\x38", 6);
  for (int shift = 0; shift < 64; shift += 8) frame += static_cast<char>(stated_bytes >> shift);
  while (blocks-- > 0) frame.append(blocks == 0 ? "\x03\x00\x10x" : "\x02\x00\x10x", 4);
  return frame;
}

std::string refusal_in_a_gigabyte(std::string body) {
  rlimit before{};
  getrlimit(RLIMIT_DATA, &before);
  const rlimit cap{.rlim_cur = rlim_t{1} << 30, .rlim_max = before.rlim_max};
  setrlimit(RLIMIT_DATA, &cap);
  const auto batch = wire::unpack({.version = wire::parcel_version, .body = std::move(body)});
  setrlimit(RLIMIT_DATA, &before);
  REQUIRE(!batch);
  return batch.error().message;
}

}  // namespace

TEST_CASE("a parcel of 8 GiB is refused, whatever size it states", "[hostile]") {
  CHECK_THAT(refusal_in_a_gigabyte(zstd_bomb(std::uint64_t{8} << 30, 65'536)),
             Contains("unpacks to 8589934592 bytes"));
  CHECK_THAT(refusal_in_a_gigabyte(zstd_bomb(1 << 20, 65'536)), Contains("too small"));
}

TEST_CASE("dots count towards the depth of TOML only in a key", "[hostile]") {
  const std::string dots(100, '.');
  std::string numbers;
  std::string key;
  for (int i = 0; i < 100; ++i) {
    numbers += "1.5,";
    key += "a.";
  }
  const std::string toml = "# it's " + dots + "\na = \"\\\"" + dots + "\"\nb = '''\n'" + dots +
                           "\\''''\nc = ''\n'" + dots + "' = [" + numbers + "]\n";
  CHECK(Config::parse(toml, "f")[dots].items().size() == 100);
  CHECK_THROWS_WITH(Config::parse(toml + key + "a = 1", "f"),
                    "f:7: this is nested more than 32 deep");
}
