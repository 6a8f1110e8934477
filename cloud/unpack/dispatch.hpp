#pragma once

#include <deque>
#include <functional>
#include <unordered_map>

#include "cloud/storage/topics.hpp"
#include "shared/model/records.hpp"
#include "shared/wire/telemetry.hpp"

namespace waybill::cloud {

using Publish = std::function<void(const kafka::Outgoing&)>;

/// Publishes admitted records on their topics. Kafka's cost is by the record, and a fleet's feed
/// has one reading of each vehicle in a shipment, so the readings of one vehicle that came within a
/// second share a record. They keep their order, and each its own time of arrival.
class Dispatch {
 public:
  explicit Dispatch(Publish publish) : publish_(std::move(publish)) {}

  void add(Batch batch, const Provenance& provenance);
  /// Publishes the readings that are still held. Without this they are dropped.
  void flush();

 private:
  struct Held {
    Provenance provenance;
    kafka::Headers headers;
    std::string source;
    std::vector<Reading> readings;
  };
  /// One vehicle's next record.
  struct Pending {
    const Held* first = nullptr;
    std::vector<wire::Stretch> stretches;
    std::size_t bytes = 0;

    bool can_take(const Held& held) const;
  };

  void publish(Pending& pending);

  Publish publish_;
  std::deque<Held> held_;
  std::size_t held_bytes_ = 0;
  std::vector<Pending> pending_;
  std::size_t waiting_ = 0;                                   ///< How many of those have readings.
  std::unordered_map<std::string_view, std::size_t> places_;  ///< In `pending_`, by vehicle.
};

}  // namespace waybill::cloud
