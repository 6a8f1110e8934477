#include "cloud/load/signal_columns.hpp"

#include "shared/model/signals.hpp"

namespace waybill::cloud {

std::string for_each_signal(std::string_view pattern, std::string_view separator) {
  std::string sql;
  for (const SignalInfo& signal : catalogue) {
    if (!sql.empty()) sql += separator;
    for (const char& c : pattern) sql += c == '#' ? signal.name : std::string_view(&c, 1);
  }
  return sql;
}

}  // namespace waybill::cloud
