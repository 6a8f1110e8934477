#include "cloud/api/cells.hpp"

#include <cctype>

namespace waybill::cloud::api {
namespace {

/// Postgres spells the numbers and times that JSON lacks as words: NaN, Infinity, -infinity.
bool is_unknown(Kind kind, pg::Field field) {
  if (!field) return true;
  if (kind != Kind::number && kind != Kind::time) return false;
  return std::isdigit(static_cast<unsigned char>(field.text().back())) == 0;
}

bool could_be_formula(std::string_view text) {
  const std::size_t first = text.find_first_not_of(' ');
  return first != std::string_view::npos &&
         std::string_view("=+-@\t\r\n").find(text[first]) != std::string_view::npos;
}

// Text is always quoted, so that it stays one cell whichever separator a spreadsheet assumes.
void append_csv_text(std::string& out, std::string_view text) {
  out += could_be_formula(text) ? "\"'" : "\"";
  for (const char c : text) out.append(c == '"' ? 2 : 1, c);
  out += '"';
}

}  // namespace

void append_json(JsonWriter& json, Kind kind, pg::Field field) {
  if (is_unknown(kind, field)) {
    json.raw("null");
  } else if (kind == Kind::text || kind == Kind::bytes) {
    json.value(field.text());
  } else if (kind == Kind::flag) {
    json.value(field.flag());
  } else if (kind == Kind::time) {
    json.value(field.time());
  } else {
    json.raw(field.text());
  }
}

void append_json_object(JsonWriter& json, std::span<const Column> columns, pg::Row row) {
  json.begin_object();
  int index = 0;
  for (const Column& column : columns)
    append_json(json.key(column.name), column.kind, row[index++]);
  json.end_object();
}

void append_csv(std::string& out, Kind kind, pg::Field field) {
  if (is_unknown(kind, field)) return;
  if (kind == Kind::integer || kind == Kind::number) {
    out += field.text();
  } else if (kind == Kind::flag) {
    out += field.flag() ? "true" : "false";
  } else if (kind == Kind::time) {
    out += format_time(field.time());
  } else {
    append_csv_text(out, field.text());
  }
}

}  // namespace waybill::cloud::api
