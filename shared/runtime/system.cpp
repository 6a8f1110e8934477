#include "shared/runtime/system.hpp"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <ctime>
#include <system_error>

namespace waybill {
namespace {

using Digest = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

const unsigned char* as_bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

std::string hex(const Digest& digest) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const unsigned char byte : digest) text += {digits[byte >> 4], digits[byte & 15]};
  return text;
}

template <class T>
T random_bits() {
  T value{};
  if (::getentropy(&value, sizeof value) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot get random bytes");
  }
  return value;
}

}  // namespace

Time wall_clock() {
  return std::chrono::floor<Duration>(std::chrono::system_clock::now());
}

Duration boot_clock() {
  timespec now{};
  ::clock_gettime(CLOCK_BOOTTIME, &now);
  return std::chrono::seconds(now.tv_sec) + Duration(now.tv_nsec / 1'000'000);
}

std::uint64_t random_id() {
  std::uint64_t id = 0;
  while (id == 0) id = random_bits<std::uint64_t>();
  return id;
}

std::string random_secret() {
  return hex(random_bits<Digest>());
}

std::string sha256_hex(std::string_view bytes) {
  Digest digest{};
  SHA256(as_bytes(bytes), bytes.size(), digest.data());
  return hex(digest);
}

std::string hmac_sha256_hex(std::string_view key, std::string_view bytes) {
  Digest digest{};
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), as_bytes(bytes), bytes.size(),
           digest.data(), nullptr) == nullptr) {
    throw std::runtime_error("cannot compute an HMAC");
  }
  return hex(digest);
}

bool same_secret(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

}  // namespace waybill
