#include "cloud/unpack/routing.hpp"

#include <algorithm>

#include "shared/model/record_json.hpp"
#include "shared/wire/dead_letter.hpp"
#include "shared/wire/parcel.hpp"

namespace waybill::cloud {
namespace {

using wire::DeadLetter;

void publish_letter(const DeadLetter& letter, const Passage& passage) {
  passage.publish({topics::dlq, passage.provenance.gateway, wire::encode(letter),
                   to_headers(passage.provenance)});
}

DeadLetter letter_of(DeadLetter::Kind kind, const Batch& batch, RunId run, const Stamp& stamp) {
  return {.kind = kind,
          .run = run,
          .number = stamp.number,
          .source = batch.source,
          .format = batch.format,
          .accepted_at = stamp.accepted_at};
}

template <class Record>
DeadLetter refusal_of(const Record& record, const Batch& batch, RunId run, Error reason) {
  DeadLetter letter = letter_of(DeadLetter::Kind::record, batch, run, record.stamp);
  letter.reason = std::move(reason.message);
  if constexpr (std::is_same_v<Record, Reading>) letter.vehicle_id = record.vehicle_id;

  JsonWriter json(letter.payload);
  json.begin_object();
  write_fields(json, record);
  json.end_object();

  Batch alone{.source = batch.source, .format = batch.format};
  std::get<std::vector<Record>&>(Records::lists(alone.records)).push_back(record);
  if (auto parcel = wire::pack(run, alone)) {
    letter.shipment = wire::encode(wire::Shipment{.parcels = {std::move(*parcel)}});
  }
  return letter;
}

/// Takes the dead letters out of a batch, and publishes them.
class Screen {
 public:
  Screen(const Batch& batch, RunId run, const Passage& passage)
      : batch_(batch),
        run_(run),
        passage_(passage),
        admission_(passage.enrolment, passage.provenance, batch) {}

  void operator()(std::vector<Reject>& rejects) {
    for (Reject& reject : rejects) {
      DeadLetter letter = letter_of(DeadLetter::Kind::reject, batch_, run_, reject.stamp);
      letter.vehicle_id = std::move(reject.vehicle_id);
      letter.reason = std::move(reject.reason);
      letter.place = std::move(reject.where);
      letter.payload = std::move(reject.payload);
      publish_letter(letter, passage_);
    }
    passage_.tally.rejects += rejects.size();
    rejects.clear();
  }

  template <class Record>
  void operator()(std::vector<Record>& records) {
    passage_.tally.refused += std::erase_if(records, [&](const Record& record) {
      const auto reason = admission_.check(record);
      if (reason) publish_letter(refusal_of(record, batch_, run_, *reason), passage_);
      return reason.has_value();
    });
  }

 private:
  const Batch& batch_;
  RunId run_;
  const Passage& passage_;
  Admission admission_;
};

Result<Batch> open_parcel(const wire::Parcel& parcel, const Passage& passage) {
  if (auto refusal = check_gateway(passage.enrolment, passage.provenance)) return *refusal;
  return wire::unpack(parcel, wire::RawCopies::skip);
}

}  // namespace

void screen(Batch& batch, RunId run, const Passage& passage) {
  qualify_feed_vehicles(batch, passage.enrolment);
  Screen sift(batch, run, passage);
  std::apply([&](auto&... list) { (sift(list), ...); }, Records::lists(batch.records));
  passage.tally.published += batch.records.size();
}

void unpack_shipment(const wire::Shipment& shipment, const Passage& passage, Dispatch& dispatch,
                     Ledger& ledger) {
  const auto& [gateway, received_at, pass] = passage.provenance;
  for (const wire::RunState& state : shipment.manifest) {
    RunLedger& run = ledger[{gateway, state.run}];
    run.note(state, received_at);
    if (shipment.whole_manifest) run.note_roll_call(received_at);
  }
  for (const wire::Parcel& parcel : shipment.parcels) {
    RunLedger& run = ledger[{gateway, parcel.run}];
    Span records{parcel.first, parcel.first + parcel.count - 1};
    if (auto batch = open_parcel(parcel, passage)) {
      batch->records.for_each(
          [&](const auto& record) { records.include(record.stamp.accepted_at); });
      screen(*batch, parcel.run, passage);
      dispatch.add(std::move(*batch), passage.provenance);
    } else {
      publish_letter({.kind = DeadLetter::Kind::parcel,
                      .run = parcel.run,
                      .number = parcel.first,
                      .source = run.source,
                      .reason = batch.error().message,
                      .payload = wire::encode(wire::Shipment{.parcels = {parcel}})},
                     passage);
      passage.tally.refused += parcel.count;
    }
    if (parcel.count > 0) {
      passage.tally.duplicates += parcel.count - run.deliver(records, received_at);
    }
  }
}

}  // namespace waybill::cloud
