#include "cloud/archive/record_lines.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "shared/model/record_json.hpp"

namespace waybill::cloud {
namespace {

constexpr std::size_t piece_bytes = std::size_t{256} << 10;

/// The fields that all of a batch's records share, and the brace that ends each line.
std::string shared_ending(const Batch& batch, const Origin& origin) {
  const auto& [gateway, received_at, pass] = origin.provenance;
  std::string text;
  JsonWriter json(text);
  json.begin_object().field("gateway", gateway).field("source", batch.source);
  if (!batch.format.empty()) json.field("format", batch.format);
  if (origin.run != RunId::none) json.field("run", format_run(origin.run));
  json.field("received_at", received_at);
  if (pass != Pass::first) json.field("pass", pass == Pass::replay ? "replay" : "replace");
  json.field("corrected_at", origin.corrected_at);
  if (!origin.object.empty()) json.field("object", origin.object);
  json.end_object();
  text.front() = ',';
  return text + "\n";
}

}  // namespace

void print_records(const Batch& batch, const Origin& origin) {
  const std::string ending = shared_ending(batch, origin);
  std::string lines;
  batch.records.for_each([&](const auto& record) {
    JsonWriter json(lines);
    write_fields(json.begin_object(), record);
    if (origin.run != RunId::none) json.field("number", record.stamp.number);
    if (record.stamp.accepted_at != Time{}) json.field("accepted_at", record.stamp.accepted_at);
    lines += ending;
    if (lines.size() < piece_bytes) return;
    print_bytes(lines);
    lines.clear();
  });
  print_bytes(lines);
}

std::string format_run(RunId run) {
  return fmt::format("{:016x}", static_cast<std::uint64_t>(run));
}

void print_bytes(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) == bytes.size() &&
      std::fflush(stdout) == 0) {
    return;
  }
  if (errno == EPIPE) std::_Exit(0);
  throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
}

}  // namespace waybill::cloud
