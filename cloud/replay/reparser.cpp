#include "cloud/replay/reparser.hpp"

#include <set>

#include "shared/formats/formats.hpp"
#include "shared/runtime/config_error.hpp"

namespace waybill::cloud {

Result<std::unique_ptr<formats::Parser>> Reparser::make(const Batch& of) const {
  const auto own = current_.find(of.source);
  const bool takes_own = mapping_.empty() && own != current_.end();
  try {
    if (formats::kind_of(of.format) == formats::FormatKind::bus) {
      throw ConfigError("the source " + of.source + " is a bus, which only its gateway can sample");
    }
    return formats::make_parser(
        {.format = of.format, .mapping = takes_own ? own->second : mapping_});
  } catch (const ConfigError& error) {
    if (!mapping_.empty()) throw;
    return Error{error.what()};
  }
}

Result<Records> Reparser::parse(const Batch& of, const RawCopy& payload, Time now) {
  auto known = parsers_.find({of.source, of.format});
  if (known == parsers_.end())
    known = parsers_.emplace(std::pair(of.source, of.format), make(of)).first;
  const auto& parser = known->second;
  if (!parser) return parser.error();

  const formats::Context context{.vehicle_id = payload.vehicle_id, .now = now};
  formats::Parsed parsed;
  (*parser)->parse(payload.payload, context, parsed);
  (*parser)->finish(context, parsed);
  parsed.records.for_each([&](auto& record) { record.stamp.accepted_at = payload.accepted_at; });
  return std::move(parsed.records);
}

Result<Records> Reparser::mend(const Batch& of, const Reject& reject) {
  const Time accepted_at = reject.stamp.accepted_at;
  auto records = parse(of, {reject.payload, reject.vehicle_id, accepted_at}, accepted_at);
  if (!records) return records;
  if (!records->rejects.empty()) return Error{records->rejects.front().reason};
  if (records->empty()) return Error{"it gives no record"};
  return records;
}

Reparser::Outcome Reparser::reparse(const Batch& batch) {
  Outcome outcome{.batch = {batch.source, batch.format}};
  const auto fail = [&](const std::string& reason) {
    if (outcome.rejects++ == 0) outcome.first_reason = reason;
  };
  // A reading with no time of its own must keep the one that it got, to be the same reading.
  std::map<Time, Time> parsed_at;
  for (const Reading& reading : batch.records.readings) {
    if (reading.gateway_timed) parsed_at.emplace(reading.stamp.accepted_at, reading.measured_at);
  }

  std::set<Time> copied;
  for (const RawCopy& copy : batch.raw_copies) {
    copied.insert(copy.accepted_at);
    const Time now = parsed_at.emplace(copy.accepted_at, copy.accepted_at).first->second;
    if (auto records = parse(batch, copy, now)) {
      for (const Reject& reject : std::exchange(records->rejects, {})) fail(reject.reason);
      outcome.batch.records.append(std::move(*records));
    } else {
      fail(records.error().message);
    }
  }
  for (const Reading& reading : batch.records.readings) {
    if (!copied.contains(reading.stamp.accepted_at)) ++outcome.without_payload;
  }
  for (const Reject& reject : batch.records.rejects) {
    auto records = mend(batch, reject);
    if (records) outcome.mended.push_back(reject.stamp.number);
    if (copied.contains(reject.stamp.accepted_at)) continue;
    if (records) {
      outcome.batch.records.append(std::move(*records));
    } else {
      fail(records.error().message);
    }
  }
  return outcome;
}

}  // namespace waybill::cloud
