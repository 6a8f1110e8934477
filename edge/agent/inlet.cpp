#include "edge/agent/inlet.hpp"

#include "shared/runtime/log.hpp"

namespace waybill::edge {
namespace {

using namespace std::chrono_literals;

/// A noisy bus would otherwise fill the link with dead letters.
constexpr std::size_t bus_rejects_a_minute = 20;
/// Room is made for the readings that a payload seems to hold, up to this many.
constexpr std::size_t most_reserved = 500'000;
/// These take 400 MB. Only a sender is held to it, since it alone can be told to send less at once.
constexpr std::size_t most_extras_of_sender = 5'000'000;
constexpr const char* too_many_extras =
    "the payload has over 5,000,000 extra signals in all; send it in parts";

std::string describe(const Reject& reject) {
  return reject.where.empty() ? reject.reason : reject.where + ": " + reject.reason;
}

}  // namespace

Inlet::Counts::Counts(const metrics::Labels& labels)
    : records("waybill_edge_records_total", "Records taken in, rejects aside", labels),
      rejects("waybill_edge_rejects_total", "Input that gave no record", labels),
      values_left_out("waybill_edge_values_left_out_total",
                      "Unusable values in records that were otherwise kept", labels),
      dropped("waybill_edge_dropped_total",
              "Payloads lost before the buffer, and bus rejects past their rate", labels) {}

Inlet::Inlet(const SourcePlan& plan, CommitQueue& queue, const Buffer& buffer, GatewayClock& clock,
             Onboard* onboard)
    : plan_(plan),
      queue_(queue),
      buffer_(buffer),
      clock_(clock),
      onboard_(onboard),
      counts_({{"source", plan.settings.name}}) {}

formats::Context Inlet::context() const {
  const Time now = clock_.now();
  return {.vehicle_id = plan_.settings.vehicle,
          .now = now,
          .trusted_now = clock_.offset() ? std::optional(now) : std::nullopt};
}

void Inlet::take(Payload payload) {
  formats::Context about = context();
  if (!payload.vehicle_id.empty()) about.vehicle_id = payload.vehicle_id;
  if (payload.origin == Origin::file) about.trusted_now.reset();
  if (payload.origin == Origin::sender) about.extras_allowed = most_extras_of_sender;
  about.lines_skipped = payload.lines_skipped;
  formats::Parsed parsed;
  if (const std::size_t bytes = payload.bytes.size(); bytes > 0) {
    std::vector<Reading>& readings = parsed.records.readings;
    readings.reserve(std::min(bytes / bytes_a_reading_, most_reserved));
    plan_.parser->parse(payload.bytes, about, parsed);
    // A little short, so that the next guess is a little long.
    if (!readings.empty()) bytes_a_reading_ = bytes / readings.size() * 15 / 16 + 1;
  }
  // A sender is answered only for what is on disk, so nothing of its payload may be held back.
  if (payload.last || payload.origin == Origin::sender) plan_.parser->finish(about, parsed);
  if (parsed.is_cut_short) {
    warn("a payload was refused", too_many_extras);
    return queue_.await(payload.origin,
                        {.status = Outcome::Status::too_large, .first_problem = too_many_extras},
                        std::move(payload.done));
  }
  std::string raw;
  if (plan_.settings.raw) {
    raw = payload.holder != nullptr ? std::move(*payload.holder) : std::string(payload.bytes);
  }
  deliver(std::move(parsed), std::move(raw), std::move(payload));
}

void Inlet::take(formats::Parsed parsed, std::string raw) {
  deliver(std::move(parsed), std::move(raw), {});
}

void Inlet::finish() {
  formats::Parsed parsed;
  plan_.parser->finish(context(), parsed);
  if (!parsed.records.empty()) deliver(std::move(parsed), {}, {.origin = last_origin_});
}

void Inlet::deliver(formats::Parsed parsed, std::string raw, Payload payload) {
  const SourceSettings& source = plan_.settings;
  const Origin origin = last_origin_ = payload.origin;
  Batch batch{source.name, source.format.format, std::move(parsed.records)};
  std::vector<Reject>& rejects = batch.records.rejects;
  Outcome outcome{.records = batch.records.size() - rejects.size(),
                  .rejects = rejects.size(),
                  .values_left_out = parsed.values_left_out,
                  .first_problem = parsed.first_left_out};
  if (parsed.values_left_out > 0) warn("a value was left out", parsed.first_left_out);
  if (!rejects.empty()) {
    outcome.first_problem = describe(rejects.front());
    warn("input was rejected", outcome.first_problem);
  }
  if (!raw.empty()) {
    const std::string_view vehicle =
        payload.vehicle_id.empty() ? source.vehicle : payload.vehicle_id;
    batch.raw_copies.push_back({std::move(raw), std::string(vehicle)});
  }
  // A sender that is refused will try again, so its records count once they are stored.
  if (origin == Origin::sender) {
    payload.done = [this, done = std::move(payload.done)](const Outcome& result) {
      count(result);
      if (done) done(result);
    };
  } else {
    count(outcome);
  }

  auto conclude = [this, origin, outcome = std::move(outcome),
                   bookmark = std::move(payload.bookmark),
                   done = std::move(payload.done)]() mutable {
    if (bookmark) queue_.add_bookmark(origin, name(), std::move(*bookmark));
    if (done) queue_.await(origin, std::move(outcome), std::move(done));
  };
  if (onboard_ == nullptr) {
    queue_.add(origin, std::move(batch));
    conclude();
    return;
  }
  limit_rejects(rejects);
  std::vector<Reading> readings = std::exchange(batch.records.readings, {});
  queue_.add(origin, std::move(batch));
  onboard_->add(source, origin, std::move(readings), std::move(conclude));
  if (payload.last && origin == Origin::file) {
    onboard_->set_more_to_come(source, false);
    onboard_->finish();
  }
}

void Inlet::limit_rejects(std::vector<Reject>& rejects) {
  if (rejects.empty()) return;
  if (const Duration now = clock_.since_boot(); now >= rejects_renew_at_) {
    rejects_renew_at_ = now + 1min;
    rejects_allowed_ = bus_rejects_a_minute;
  }
  const std::size_t kept = std::min(rejects.size(), rejects_allowed_);
  counts_.dropped.add(static_cast<double>(rejects.size() - kept));
  rejects_allowed_ -= kept;
  rejects.resize(kept);
}

void Inlet::count(const Outcome& outcome) {
  counts_.records.add(static_cast<double>(outcome.records));
  if (outcome.rejects > 0) counts_.rejects.add(static_cast<double>(outcome.rejects));
  if (outcome.values_left_out > 0) {
    counts_.values_left_out.add(static_cast<double>(outcome.values_left_out));
  }
}

void Inlet::count_dropped(std::uint64_t payloads) {
  counts_.dropped.add(static_cast<double>(payloads));
  warn("input was dropped", fmt::format("{} payloads", payloads));
}

void Inlet::set_problem(std::string problem) {
  if (problem == problem_) return;
  problem_ = std::move(problem);
  if (problem_.empty()) {
    log::info("source {}: working again", name());
  } else {
    log::warn("source {}: {}", name(), problem_);
  }
}

void Inlet::set_caught_up(bool caught_up) {
  caught_up_ = caught_up;
  if (onboard_ != nullptr && plan_.transport == "file") {
    onboard_->set_more_to_come(plan_.settings, !caught_up);
  }
}

/// Logs each kind of trouble once a minute at most. The counters have the rest.
void Inlet::warn(std::string_view what, const std::string& detail) {
  const Duration now = clock_.since_boot();
  if (now < quiet_until_[what]) return;
  quiet_until_[what] = now + 1min;
  log::warn("source {}: {}: {}", name(), what, detail);
}

}  // namespace waybill::edge
