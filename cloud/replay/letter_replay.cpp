#include "cloud/replay/letter_replay.hpp"

#include <fmt/format.h>

#include "cloud/archive/archive_settings.hpp"
#include "cloud/replay/reparser.hpp"
#include "cloud/replay/republisher.hpp"
#include "shared/wire/parcel.hpp"

namespace waybill::cloud {
namespace {

using Kind = wire::DeadLetter::Kind;

Result<Batch> open_letter(const wire::DeadLetter& letter, Reparser& reparser) {
  if (letter.kind == Kind::message) {
    return Error{"it is a whole Kafka record: `waybill replay` makes it again from the archive"};
  }
  if (letter.kind == Kind::reject) {
    Batch batch{letter.source, letter.format};
    auto records = reparser.mend(batch, {.payload = letter.payload,
                                         .vehicle_id = letter.vehicle_id,
                                         .stamp = {.accepted_at = letter.accepted_at}});
    if (!records) return records.error();
    batch.records = std::move(*records);
    return batch;
  }
  const auto shipment =
      wire::decode_shipment(letter.kind == Kind::parcel ? letter.payload : letter.shipment);
  if (!shipment) return shipment.error();
  if (shipment->parcels.size() != 1) return Error{"it does not hold one parcel"};
  return wire::unpack(shipment->parcels.front(), wire::RawCopies::skip);
}

/// A parcel passes once it opens, and what is refused in it goes to `publish` as new dead letters.
/// Any other letter passes whole or not at all.
Result<Batch> try_again(const StoredLetter& stored, const Enrolment& enrolment, Reparser& reparser,
                        const Publish& publish) {
  auto batch = open_letter(stored.letter, reparser);
  if (!batch) return batch;
  if (auto refusal = check_gateway(enrolment, stored.provenance)) return *refusal;

  std::optional<Error> refusal;
  const Publish note = [&](const kafka::Outgoing& letter) {
    if (!refusal) refusal = Error{wire::decode_dead_letter(letter.value)->reason};
  };
  Tally tally;
  screen(
      *batch, stored.letter.run,
      {stored.provenance, enrolment, stored.letter.kind == Kind::parcel ? publish : note, tally});
  if (refusal) return *refusal;
  return batch;
}

void check_reach_of_mapping(pg::Connection& db, const LetterFilter& filter) {
  std::set<std::string> sources;
  for_each_letter(db, filter, Payloads::skip, [&](const StoredLetter& stored) {
    if (stored.letter.kind == Kind::reject) sources.insert(stored.letter.source);
    return true;
  });
  require_one_source(sources);
}

}  // namespace

void require_one_source(const std::set<std::string>& sources) {
  if (sources.size() < 2) return;
  throw ConfigError(fmt::format("a mapping is for one source; choose with --source among {}",
                                fmt::join(sources, ", ")));
}

LetterOutcome replay_letters(const Settings& settings, pg::Connection& db,
                             const LetterReplay& request) {
  if (!request.mapping.empty()) check_reach_of_mapping(db, request.filter);
  Reparser reparser(request.mapping, read_archive_settings(settings.file).mappings);
  std::optional<Republisher> out;
  if (!request.dry_run) out.emplace(settings.kafka, db);
  const Publish publish = out ? out->publish() : [](const kafka::Outgoing&) {};
  std::map<std::string, Enrolment> enrolments;

  LetterOutcome outcome;
  for_each_letter(db, request.filter, Payloads::read, [&](StoredLetter& stored) {
    const std::string& gateway = stored.provenance.gateway;
    if (!enrolments.contains(gateway)) enrolments.merge(read_enrolments(db, {gateway}));
    stored.provenance.pass = request.replace ? Pass::replace : Pass::replay;
    if (const auto batch = try_again(stored, enrolments.at(gateway), reparser, publish)) {
      ++outcome.passed;
      outcome.records += batch->records.size();
      if (out) out->correct(*batch, stored.provenance, {stored.identity});
    } else {
      if (outcome.failed++ == 0) outcome.first_reason = batch.error().message;
      if (request.on_failure) request.on_failure(stored.id, batch.error().message);
    }
    return true;
  });
  if (out && outcome.passed > 0) out->finish();
  return outcome;
}

}  // namespace waybill::cloud
