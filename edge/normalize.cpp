#include "edge/normalize.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <system_error>

#include "shared/formats/formats.hpp"
#include "shared/formats/line_parser.hpp"
#include "shared/model/record_json.hpp"
#include "shared/model/text.hpp"
#include "shared/runtime/config_error.hpp"
#include "shared/runtime/files.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::edge {
namespace {

constexpr std::size_t piece_bytes = std::size_t{128} << 10;

struct Arguments {
  formats::FormatOptions format;
  std::string vehicle;
  std::string file;
};

/// Parses pieces and prints their records, keeping count for the summary.
class Printer {
 public:
  Printer(formats::Parser& parser, std::string_view vehicle)
      : parser_(parser), context_{.vehicle_id = vehicle, .now = wall_clock()} {}

  /// `piece` starts with a preamble of that many bytes.
  void print(std::string_view piece, std::size_t preamble) {
    context_.now = wall_clock();
    parser_.parse(piece, context_, parsed_);
    context_.lines_skipped += formats::count_lines(piece.substr(preamble));
    flush();
  }

  /// Prints the summary, and returns the exit status.
  int finish() {
    parser_.finish(context_, parsed_);
    flush();
    if (parsed_.values_left_out > 0) {
      fmt::print(stderr, "Values left out: {}. The first: {}\n", parsed_.values_left_out,
                 parsed_.first_left_out);
    }
    if (rejects_ > 0) fmt::print(stderr, "Rejects: {}. The first: {}\n", rejects_, first_reject_);
    if (records_ + rejects_ == 0) fmt::print(stderr, "The input holds no records.\n");
    // A receiver with no fix writes good lines that give no record.
    const auto* lines = dynamic_cast<const formats::LineParser*>(&parser_);
    const bool read_any = records_ > 0 || (lines != nullptr && lines->understood_any());
    return read_any || rejects_ == 0 ? 0 : 1;
  }

 private:
  void flush() {
    Records& records = parsed_.records;
    if (rejects_ == 0 && !records.rejects.empty()) {
      const Reject& first = records.rejects.front();
      first_reject_ = first.where.empty() ? first.reason : first.where + ": " + first.reason;
    }
    rejects_ += records.rejects.size();
    records_ += records.size() - records.rejects.size();
    lines_.clear();
    append_json_lines(lines_, records);
    records.clear();
    if (std::fwrite(lines_.data(), 1, lines_.size(), stdout) != lines_.size() ||
        std::fflush(stdout) != 0) {
      throw std::system_error(errno, std::generic_category(), "cannot write the output");
    }
  }

  formats::Parser& parser_;
  formats::Context context_;
  formats::Parsed parsed_;
  std::string lines_;
  std::uint64_t records_ = 0;
  std::uint64_t rejects_ = 0;
  std::string first_reject_;
};

/// Appends what there is to read, waiting for `at_least` bytes. Returns false at the end.
bool read_more(int fd, const std::string& name, std::string& buffer, std::size_t at_least) {
  std::size_t size = buffer.size();
  const std::size_t enough = size + at_least;
  buffer.resize(size + std::max(at_least, piece_bytes));
  ssize_t count = 1;
  while (size < enough && count > 0) {
    count = ::read(fd, buffer.data() + size, buffer.size() - size);
    if (count < 0) throw std::system_error(errno, std::generic_category(), "cannot read " + name);
    size += static_cast<std::size_t>(count);
  }
  buffer.resize(size);
  return count > 0;
}

int print_records(int fd, const Arguments& arguments, formats::Parser& parser) {
  Printer printer(parser, arguments.vehicle);
  std::string buffer;
  std::optional<std::size_t> preamble;
  bool printed = false;
  // While a record is unfinished the buffer doubles, so that it is searched only a few times.
  const auto wanted = [&] {
    return buffer.size() < piece_bytes
               ? 1
               : std::min(buffer.size(), formats::max_payload_bytes + 1 - buffer.size());
  };
  while (read_more(fd, arguments.file, buffer, wanted())) {
    if (!preamble) preamble = parser.preamble(buffer);
    const std::size_t whole =
        preamble ? parser.whole_records(std::string_view(buffer).substr(*preamble)) : 0;
    if (whole > 0) {
      printer.print(std::string_view(buffer).substr(0, *preamble + whole), *preamble);
      buffer.erase(*preamble, whole);
      printed = true;
    }
    if (buffer.size() > formats::max_payload_bytes) {
      throw std::runtime_error(arguments.file + ": a record is over the limit of 64 MiB");
    }
  }
  if (!printed && buffer.empty()) throw std::runtime_error(arguments.file + " is empty");
  if (!printed || buffer.size() > *preamble) printer.print(buffer, preamble.value_or(0));
  return printer.finish();
}

int normalize(const Arguments& arguments) {
  if (!arguments.vehicle.empty() && !is_name(arguments.vehicle)) {
    throw ConfigError("--vehicle must be 1 to 200 bytes of UTF-8 with no control character");
  }
  const auto parser = formats::make_parser(arguments.format);
  const Descriptor file =
      arguments.file == "-" ? Descriptor() : open_file(arguments.file, O_RDONLY);
  try {
    return print_records(file ? file.get() : STDIN_FILENO, arguments, *parser);
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::broken_pipe) return 0;  // A reader such as `head` has enough.
    throw;
  }
}

}  // namespace

void define_normalize(Command program) {
  const Command command =
      program.subcommand("normalize", "Print the records of a file as JSON Lines");
  auto& arguments = command.arguments<Arguments>();
  formats::FormatOptions& format = arguments.format;
  command
      .option("--format", format.format,
              fmt::format("One of {}", fmt::join(formats::format_names(), ", ")))
      .required();
  command.option("--vehicle", arguments.vehicle,
                 "The vehicle's id, for input that does not name it");
  command.option("--mapping", format.mapping, "A mapping file, for json, csv or candump");
  command.option("--dbc", format.dbc, "A DBC file, for candump; may be repeated");
  command.option("--gtfs", format.gtfs, "A static GTFS zip, for gtfs-rt");
  command.option("--entity-pattern", format.entity_pattern,
                 "Reads the line and operator from an entity's id, for gtfs-rt");
  command.option("FILE", arguments.file, "The file, or - for standard input").required();
  command.action([&arguments] { return normalize(arguments); });
}

}  // namespace waybill::edge
