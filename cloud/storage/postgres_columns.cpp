#include "cloud/storage/postgres_columns.hpp"

#include <fmt/core.h>

#include <map>

namespace waybill::cloud::pg {

std::string names_of(std::span<const Column> columns) {
  std::string names;
  for (const Column& column : columns) names += (names.empty() ? "" : ", ") + column.name;
  return names;
}

Columns::Columns(std::span<const Column> columns) {
  static const std::map<Type, const char*> type_names{
      {Type::boolean, "bool"},  {Type::bytea, "bytea"}, {Type::int2, "int2"},
      {Type::int4, "int4"},     {Type::int8, "int8"},   {Type::text, "text"},
      {Type::float8, "float8"}, {Type::jsonb, "jsonb"}, {Type::timestamptz, "timestamptz"}};
  std::string casts;
  for (const Column& column : columns) {
    arrays_.emplace_back(column.type);
    casts += fmt::format("{}${}::{}[]", casts.empty() ? "" : ", ", arrays_.size(),
                         type_names.at(column.type));
  }
  source_ = fmt::format("unnest({}) AS n({})", casts, names_of(columns));
}

}  // namespace waybill::cloud::pg
