#include "cloud/enrolment/roster.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "shared/formats/csv.hpp"
#include "shared/model/text.hpp"

namespace waybill::cloud {
namespace {

constexpr int max_title_lines = 20;

std::vector<std::string> globs_in(const std::vector<std::string>& lists) {
  std::vector<std::string> globs;
  for (std::string_view rest : lists) {
    while (!rest.empty()) {
      const std::size_t end = std::min(rest.find_first_of(",;|"), rest.size());
      if (const auto glob = trim(rest.substr(0, end)); !glob.empty()) globs.emplace_back(glob);
      rest.remove_prefix(std::min(end + 1, rest.size()));
    }
  }
  return globs;
}

struct Columns {
  std::optional<std::size_t> name, vehicles, feeds;
  std::size_t count;
};

Columns columns_in(const formats::CsvRow& row) {
  const auto either = [&](std::string_view one, std::string_view other) {
    return row.column(one) ? row.column(one) : row.column(other);
  };
  return {either("gateway", "name"), either("vehicles", "vehicle"), either("feeds", "feed"),
          row.fields.size()};
}

Result<std::vector<Permit>> read_rows(formats::CsvReader& reader, const Columns& columns) {
  std::vector<Permit> roster;
  std::map<std::string, std::uint64_t> lines;
  while (const formats::CsvRow* row = reader.next()) {
    const auto error = [&](std::string_view what) {
      return Error{fmt::format("line {}: {}", row->line, what)};
    };
    if (!row->problem.empty()) return error(row->problem);
    if (row->fields.size() > columns.count && !row->fields.back().empty()) {
      return error("more fields than the header has: put a list of globs in double quotes");
    }
    // A blank cell is an empty list, so that an oversight does not allow everything.
    const auto cell = [&](std::optional<std::size_t> column) {
      return column ? std::vector{std::string((*row)[column])} : std::vector<std::string>{};
    };
    auto permit =
        make_permit(trim((*row)[columns.name]), cell(columns.vehicles), cell(columns.feeds));
    if (!permit) return error(permit.error().message);
    if (const auto [first, is_new] = lines.emplace(permit->name, row->line); !is_new) {
      return error(fmt::format("{} is on line {} too", permit->name, first->second));
    }
    roster.push_back(std::move(*permit));
  }
  if (roster.empty()) return Error{"there is no gateway below the header"};
  return roster;
}

}  // namespace

Result<Permit> make_permit(std::string_view name, const std::vector<std::string>& vehicles,
                           const std::vector<std::string>& feeds) {
  if (!is_plain_name(name)) {
    return Error{fmt::format(
        "{} cannot name a gateway: use up to 64 letters, digits, '.', '_' and '-', starting with a "
        "letter or digit",
        waybill::quoted(name))};
  }
  Permit permit{std::string(name), globs_in(vehicles), globs_in(feeds)};
  if (vehicles.empty() && feeds.empty()) permit.vehicles = permit.feeds = {"*"};
  if (permit.vehicles.empty() && permit.feeds.empty()) {
    return Error{"no vehicles and no feeds: write * to allow all"};
  }
  for (const auto* globs : {&permit.vehicles, &permit.feeds}) {
    if (const auto bad = std::ranges::find_if_not(*globs, is_name); bad != globs->end()) {
      return Error{fmt::format("the glob {} is not text of at most {} bytes", waybill::quoted(*bad),
                               max_name_bytes)};
    }
  }
  return permit;
}

Result<std::vector<Permit>> read_roster(std::string_view csv) {
  // A title may stand above the header, and says nothing about the separator.
  for (std::uint64_t skipped = 0; skipped <= max_title_lines;) {
    formats::CsvReader reader(csv, formats::detect_separator(csv), formats::CsvReader::End::of_file,
                              skipped);
    const formats::CsvRow* header = reader.next();
    if (!header) break;
    if (const Columns columns = columns_in(*header); columns.name) {
      if (!columns.vehicles && !columns.feeds && columns.count > 1) {
        return Error{
            fmt::format("line {}: the header has no column vehicles or feeds", header->line)};
      }
      return read_rows(reader, columns);
    }
    skipped = reader.lines();
    csv.remove_prefix(reader.offset());
  }
  return Error{"there is no header with the column name: start with name,vehicles,feeds"};
}

}  // namespace waybill::cloud
