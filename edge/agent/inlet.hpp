#pragma once

#include "edge/agent/onboard.hpp"
#include "edge/agent/settings.hpp"
#include "shared/runtime/metrics.hpp"

namespace waybill::edge {

/// One source's way into the agent: it parses, counts, and hands on to the commit queue.
class Inlet final : public Intake {
 public:
  /// `onboard` is null unless the source is of a bus format.
  Inlet(const SourcePlan& plan, CommitQueue& queue, const Buffer& buffer, GatewayClock& clock,
        Onboard* onboard);

  void take(Payload payload) override;
  void take(formats::Parsed parsed, std::string raw) override;
  formats::Parser& parser() override { return *plan_.parser; }
  formats::Context context() const override;
  std::string bookmark() override { return buffer_.bookmark(name()); }
  bool vehicle_is_running() const override { return onboard_ != nullptr && onboard_->is_running(); }
  void offer_time(Time time) override { clock_.offer_gnss(time); }
  void count_dropped(std::uint64_t payloads) override;
  void set_problem(std::string problem) override;
  void set_caught_up(bool caught_up) override;

  /// Stores what the parser holds back, once the transport has stopped.
  void finish();

  const std::string& name() const { return plan_.settings.name; }
  const std::string& problem() const { return problem_; }
  bool is_caught_up() const { return caught_up_; }

  /// Since the agent started.
  struct Counts {
    explicit Counts(const metrics::Labels& labels);
    metrics::Counter records;
    metrics::Counter rejects;
    metrics::Counter values_left_out;
    metrics::Counter dropped;
  };
  const Counts& counts() const { return counts_; }

 private:
  void deliver(formats::Parsed parsed, std::string raw, Payload payload);
  void limit_rejects(std::vector<Reject>& rejects);
  void count(const Outcome& outcome);
  void warn(std::string_view what, const std::string& detail);

  const SourcePlan& plan_;
  CommitQueue& queue_;
  const Buffer& buffer_;
  GatewayClock& clock_;
  Onboard* onboard_;

  Counts counts_;
  std::string problem_;
  bool caught_up_ = true;
  Origin last_origin_ = Origin::stream;
  std::size_t bytes_a_reading_ = 128;  ///< In the last payload that had any.
  std::map<std::string_view, Duration> quiet_until_;
  Duration rejects_renew_at_{};
  std::size_t rejects_allowed_ = 0;
};

}  // namespace waybill::edge
