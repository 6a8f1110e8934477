#include "cloud/storage/postgres_values.hpp"

#include <fmt/core.h>

namespace waybill::cloud::pg {
namespace {

template <class T, class Add>
Array array_of(Type type, const std::vector<T>& items, Add add) {
  Array array(type);
  for (const T& item : items) (array.*add)(item);
  return array;
}

}  // namespace

Values& Values::text(std::optional<std::string_view> value) {
  if (!value) return null();
  put(static_cast<std::int32_t>(value->size()));
  bytes_ += *value;
  return counted();
}

Values& Values::jsonb(std::optional<std::string_view> json) {
  if (!json) return null();
  constexpr std::int8_t jsonb_version = 1;
  put(static_cast<std::int32_t>(json->size() + 1));
  put(jsonb_version);
  bytes_ += *json;
  return counted();
}

std::string Array::encoded() const {
  constexpr int dimensions = 1;
  constexpr int may_have_nulls = 1;
  constexpr int first_index = 1;
  Array whole(element_);
  for (const int word : {dimensions, may_have_nulls, static_cast<int>(element_),
                         static_cast<int>(count_), first_index}) {
    whole.put(std::int32_t{word});
  }
  return std::move(whole.bytes_) + bytes_;
}

Parameter::Parameter(double number) : value_(fmt::format("{}", number)) {}
Parameter::Parameter(const std::vector<std::int64_t>& numbers)
    : Parameter(array_of(Type::int8, numbers, &Values::int8)) {}
Parameter::Parameter(const std::vector<double>& numbers)
    : Parameter(array_of(Type::float8, numbers, &Values::float8)) {}
Parameter::Parameter(const std::vector<std::string>& texts)
    : Parameter(array_of(Type::text, texts, &Values::text)) {}
Parameter::Parameter(const std::vector<Time>& times)
    : Parameter(array_of(Type::timestamptz, times, &Values::time)) {}

}  // namespace waybill::cloud::pg
