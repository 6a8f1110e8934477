#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "shared/model/time.hpp"

// The clock, chance and keyed hashes. Pure code takes the first two as arguments instead.
namespace waybill {

/// The system's clock, which can step either way.
Time wall_clock();
/// Time since boot, suspension included. It never steps.
Duration boot_clock();

/// From the system's secure generator. Never zero.
std::uint64_t random_id();
/// 256 secure random bits, in hexadecimal.
std::string random_secret();

std::string sha256_hex(std::string_view bytes);
std::string hmac_sha256_hex(std::string_view key, std::string_view bytes);
/// Compares in a time that tells nothing of where they differ.
bool same_secret(std::string_view a, std::string_view b);

}  // namespace waybill
