#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "shared/formats/formats.hpp"
#include "shared/runtime/config.hpp"
#include "shared/runtime/event_loop.hpp"

// A source is a transport and a format. The transport moves bytes into an `Intake`; the agent
// parses, stamps, stores and ships them. Everything here belongs to the event loop's thread.
namespace waybill::edge {

/// The keys of a `[[source]]` table that every transport has.
struct SourceSettings {
  std::string name;
  formats::FormatOptions format;
  formats::FormatKind kind{};
  std::string vehicle;  ///< For payloads that name none. A bus source always has one.
  bool raw = false;     ///< Whether raw copies ship.
};

/// Where a payload came from, which decides what may happen to it.
enum class Origin {
  stream,  ///< Live, and cannot wait: it commits within a second, and may be evicted at the quota.
  sender,  ///< Live, with a sender that waits for the outcome. Never evicted.
  file,    ///< Perhaps old, and can be read later. Never evicted.
};

/// What became of a payload.
struct Outcome {
  enum class Status { stored, too_large, full, failed };

  Status status = Status::stored;
  std::uint64_t records = 0;  ///< Rejects aside.
  std::uint64_t rejects = 0;
  std::uint64_t values_left_out = 0;
  std::string first_problem;  ///< The first reject's reason, or why nothing was stored.
};

struct Payload {
  std::string_view bytes;  ///< Whole records. Needed only during `take`.
  /// A string of just those bytes, if the transport can give it up to save a copy.
  std::string* holder = nullptr;
  Origin origin = Origin::stream;
  std::string_view vehicle_id;  ///< In place of the source's `vehicle`.
  std::uint64_t lines_skipped = 0;
  /// Nothing follows it, so whatever the parser and the sampler hold back is given up.
  bool last = false;
  /// Replaces the source's bookmark, in the same commit as the data.
  std::optional<std::string> bookmark;
  /// Called after the commit or the refusal, and never from inside `take`.
  std::function<void(const Outcome&)> done;
};

/// The agent, as one source sees it. It outlives the source.
class Intake {
 public:
  virtual ~Intake() = default;

  /// Parses a payload and stores what it gives.
  virtual void take(Payload payload) = 0;
  /// Stores, as a stream's, records that the transport decoded itself, using `context()`.
  /// `raw` is their raw copy, unless it is empty.
  virtual void take(formats::Parsed parsed, std::string raw) = 0;

  virtual formats::Parser& parser() = 0;
  /// The source's vehicle and the gateway's clock, as of now.
  virtual formats::Context context() const = 0;
  /// The last bookmark that was committed, by this start or an earlier one; empty if none.
  virtual std::string bookmark() = 0;

  /// Whether a live bus source has just shown this source's vehicle to be running.
  virtual bool vehicle_is_running() const = 0;

  /// Tells the gateway's clock that a GNSS receiver says that it is `time` at this moment.
  virtual void offer_time(Time time) = 0;
  /// Counts input that was lost before it got here, such as to a full queue.
  virtual void count_dropped(std::uint64_t payloads) = 0;
  /// What `status` shows as wrong, or nothing when all is well again. Changes are logged.
  virtual void set_problem(std::string problem) = 0;
  /// Whether all the input that there is has been stored, which `run --once` waits for. It starts
  /// true, so only a transport with an end calls this.
  virtual void set_caught_up(bool caught_up) = 0;
};

/// A running transport. Destroying it stops it, and no call to its intake may come afterwards.
class Source {
 public:
  virtual ~Source() = default;
};

class Listeners;

/// What the transports share.
struct Host {
  EventLoop& loop;
  Listeners& listeners;
  std::string gateway;
};

/// Starts a transport. It throws if the agent cannot run so; a device or a server that is merely
/// absent is a problem to report and retry.
using SourceStarter = std::function<std::unique_ptr<Source>(Host&, Intake&)>;

}  // namespace waybill::edge
