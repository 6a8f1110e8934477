#pragma once

#include <bit>
#include <protozero/varint.hpp>

#include "cloud/detect/findings.hpp"

// Detectors' state as bytes: each scalar a varint, in the order of `fields`. Equal states give
// equal bytes, which is how a recomputation knows that it can stop.
namespace waybill::cloud {

/// Walks a state for `Codec`, which reads or writes one number at a time.
template <class Codec, class T>
void walk_state(Codec& codec, T& value) {
  const auto each = [&](auto&... parts) { (walk_state(codec, parts), ...); };
  if constexpr (std::is_integral_v<T>) {
    value = static_cast<T>(codec.number(static_cast<std::int64_t>(value)));
  } else if constexpr (std::is_same_v<T, double>) {
    value = std::bit_cast<double>(codec.number(std::bit_cast<std::int64_t>(value)));
  } else if constexpr (std::is_same_v<T, Duration>) {
    value = Duration(codec.number(value.count()));
  } else if constexpr (std::is_same_v<T, Time>) {
    value = from_unix_ms(codec.number(unix_ms(value)));
  } else if constexpr (std::is_same_v<T, Position>) {
    each(value.north, value.east);
  } else if constexpr (requires { value.has_value(); }) {
    if (codec.number(value.has_value()) == 0) return;
    if (!value) value = typename T::value_type{};
    each(*value);
  } else if constexpr (requires { value.begin(); }) {
    if constexpr (requires { value.resize(0); }) value.resize(codec.count(value.size()));
    for (auto& element : value) each(element);
  } else {
    std::apply(each, T::fields(value));
  }
}

struct StateWriter {
  std::int64_t number(std::int64_t value) {
    protozero::add_varint_to_buffer(&bytes, protozero::encode_zigzag64(value));
    return value;
  }
  std::size_t count(std::size_t size) {
    return static_cast<std::size_t>(number(static_cast<std::int64_t>(size)));
  }

  std::string bytes;
};

/// Fills a state that is fresh. Throws protozero::exception if the bytes run out.
struct StateReader {
  std::int64_t number(std::int64_t /*current*/) {
    return protozero::decode_zigzag64(protozero::decode_varint(&next, end));
  }
  std::size_t count(std::size_t /*current*/) {
    const std::int64_t size = number(0);
    if (size < 0 || size > end - next) throw protozero::end_of_buffer_exception();
    return static_cast<std::size_t>(size);
  }

  const char* next;
  const char* end;
};

}  // namespace waybill::cloud
