#pragma once

#include <string>
#include <utility>
#include <variant>

namespace waybill {

/// Why some input could not be used, in words for the person who sent it.
struct Error {
  std::string message;
};

/// A value, or the reason that there is none. Bad input travels this way; exceptions are for
/// set-up that cannot go on.
template <class T>
class [[nodiscard]] Result {
 public:
  Result(T value) : state_(std::move(value)) {}
  Result(Error error) : state_(std::move(error)) {}

  explicit operator bool() const { return state_.index() == 0; }
  T& operator*() { return std::get<0>(state_); }
  const T& operator*() const { return std::get<0>(state_); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }
  /// Precondition: there is no value.
  const Error& error() const { return std::get<1>(state_); }

 private:
  std::variant<T, Error> state_;
};

}  // namespace waybill
