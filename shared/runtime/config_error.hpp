#pragma once

#include <stdexcept>

namespace waybill {

/// A mistake in the arguments or the configuration. It ends a program with status 2, where any
/// other exception gives 1.
class ConfigError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace waybill
