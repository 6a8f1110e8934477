#include "cloud/replay/replay.hpp"

#include <algorithm>

#include "cloud/archive/contents.hpp"
#include "cloud/archive/reader.hpp"
#include "cloud/archive/record_lines.hpp"
#include "cloud/load/dead_letter_store.hpp"
#include "cloud/replay/correction.hpp"
#include "cloud/replay/reparser.hpp"
#include "cloud/replay/republisher.hpp"
#include "cloud/unpack/consignment.hpp"
#include "shared/model/text.hpp"
#include "shared/runtime/log.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::cloud {
namespace {

using namespace std::chrono_literals;

// A round ends at any of these.
constexpr std::size_t round_records = 100'000;
constexpr std::size_t round_shipments = 20'000;
constexpr std::size_t round_bytes = std::size_t{16} << 20;

/// A parcel's source is in the manifest too, where that lists its run, and even if it is sealed.
void keep_sources(wire::Shipment& shipment, const Scope& scope) {
  std::erase_if(shipment.parcels, [&](const wire::Parcel& parcel) {
    const auto state = std::ranges::find(shipment.manifest, parcel.run, &wire::RunState::run);
    if (state != shipment.manifest.end()) return !scope.covers_source(state->source);
    const auto batch = wire::unpack(parcel, wire::RawCopies::skip);
    return !batch || !scope.covers_source(batch->source);
  });
  const auto is_other = [&](const auto& state) { return !scope.covers_source(state.source); };
  if (std::erase_if(shipment.manifest, is_other) > 0) shipment.whole_manifest = false;
}

class Replay {
 public:
  Replay(const Settings& settings, const ReplayPlan& plan, ObjectStore& store, pg::Connection& db)
      : plan_(plan),
        scope_(plan.scope),
        db_(db),
        enrolments_(read_enrolment_history(db)),
        reader_(store),
        out_(settings.kafka, db),
        shipments_(list_shipments(store, scope_)),
        corrections_(plan.corrects() ? std::vector<std::string>()
                                     : list_corrections(store, scope_)) {}

  /// Returns whether every object was sound.
  bool run() {
    if (plan_.corrects()) {
      read(shipments_, &Replay::correct);
    } else {
      read(shipments_, &Replay::gather);
      unpack_gathered();
      read(corrections_, &Replay::repeat_correction);
    }
    out_.finish();
    report();
    return reader_.damaged() == 0;
  }

 private:
  void read(const std::vector<std::string>& names, void (Replay::*take)(const kafka::Message&)) {
    reader_.merge(names, [&](const kafka::Message& message) {
      (this->*take)(message);
      if (boot_clock() < progress_due_) return;
      progress_due_ = boot_clock() + 2s;
      log::info("object {} of {}, at {}; records so far: {}", reader_.opened(),
                shipments_.size() + corrections_.size(), format_time(filing_time(message)),
                tally_.published);
    });
  }

  void gather(const kafka::Message& message) {
    auto consignment = open_consignment(message);
    if (!consignment) {
      const DeadLetterRow row = letter_for(message, consignment.error().message);
      if (!scope_.covers(row.provenance) || !scope_.covers_source("")) return;
      store_dead_letters(db_, {&row, 1});
      ++tally_.refused;
      return;
    }
    if (!scope_.covers(consignment->provenance)) return;
    if (!scope_.covers_source("")) keep_sources(consignment->shipment, scope_);
    consignment->provenance.pass = Pass::replay;
    for (const wire::Parcel& parcel : consignment->shipment.parcels) round_.records += parcel.count;
    round_.bytes += consignment->bytes;
    round_.consignments.push_back(std::move(*consignment));
    if (round_.records >= round_records || round_.bytes >= round_bytes ||
        round_.consignments.size() >= round_shipments) {
      unpack_gathered();
      out_.pace();
    }
  }

  void unpack_gathered() {
    pg::Transaction transaction(db_);
    unpack_all(std::exchange(round_, {}).consignments, enrolments_, db_, out_.producer(), tally_);
    transaction.commit();
  }

  void repeat_correction(const kafka::Message& message) {
    const auto repeat = [&](const Provenance& from, const wire::Parcel&, const Batch& batch) {
      out_.repeat(batch, from, letters_mended_by(message), message.timestamp);
      corrected_ += batch.records.size();
    };
    unopened_ += for_each_batch(message, scope_, wire::RawCopies::skip, repeat);
  }

  void correct(const kafka::Message& message) {
    const auto raw = plan_.mapping.empty() ? wire::RawCopies::skip : wire::RawCopies::keep;
    unopened_ +=
        for_each_batch(message, scope_, raw, std::bind_front(&Replay::correct_batch, this));
  }

  /// It makes no dead letter: what is refused here was refused, or rejected, the first time.
  void correct_batch(Provenance from, const wire::Parcel& parcel, Batch& batch) {
    const Enrolment& enrolment = enrolments_.at(from);
    if (check_gateway(enrolment, from)) {
      tally_.refused += parcel.count;
      return;
    }
    std::vector<std::string> mended;
    if (!plan_.mapping.empty()) {
      Reparser::Outcome outcome = reparser_.reparse(batch);
      if (outcome.rejects > 0 && tally_.rejects == 0) {
        log::warn("the mapping rejects a payload: {}", quoted(outcome.first_reason, 500));
      }
      tally_.rejects += outcome.rejects;
      without_payload_ += outcome.without_payload;
      batch = std::move(outcome.batch);
      for (const RecordNumber number : outcome.mended) {
        mended.push_back(letter_identity(from.gateway, parcel.run, number));
      }
    }
    from.pass = plan_.replace ? Pass::replace : Pass::replay;
    const std::uint64_t refused = tally_.refused;
    screen(batch, parcel.run, {from, enrolment, [](const kafka::Outgoing&) {}, tally_});
    // Which reject a refused record came from is not known, so all of them stay waiting.
    if (tally_.refused > refused) mended.clear();
    out_.correct(batch, from, mended);
  }

  void report() const {
    if (without_payload_ > 0) {
      log::warn("left as they were, since their gateway sent no raw copy: {} readings",
                without_payload_);
    }
    if (unopened_ > 0)
      log::warn("left out, as this release cannot open them: {} parcels", unopened_);
    print_bytes(
        fmt::format("objects: {}, damaged: {}, records: {}, earlier corrections: {}, rejects: {}, "
                    "refused: {}\n",
                    reader_.opened(), reader_.damaged(), tally_.published, corrected_,
                    tally_.rejects, tally_.refused));
  }

  struct Round {
    std::vector<Consignment> consignments;
    std::size_t records = 0;
    std::size_t bytes = 0;
  };

  const ReplayPlan& plan_;
  const Scope& scope_;
  pg::Connection& db_;
  EnrolmentHistory enrolments_;
  ArchiveReader reader_;
  Republisher out_;
  Reparser reparser_{plan_.mapping, {}};
  std::vector<std::string> shipments_;
  std::vector<std::string> corrections_;
  Round round_;
  Tally tally_;
  std::size_t corrected_ = 0;
  std::size_t unopened_ = 0;
  std::size_t without_payload_ = 0;
  Duration progress_due_{};
};

}  // namespace

bool replay_archive(const Settings& settings, const ReplayPlan& plan, ObjectStore& store,
                    pg::Connection& db) {
  return Replay(settings, plan, store, db).run();
}

}  // namespace waybill::cloud
