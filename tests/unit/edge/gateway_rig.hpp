#pragma once

#include <catch2/catch.hpp>
#include <map>

#include "edge/buffer/buffer.hpp"
#include "shared/wire/parcel.hpp"
#include "tests/unit/edge/fake_machine.hpp"
#include "tests/unit/temporary_folder.hpp"

namespace waybill::edge {

/// What the cloud has been told.
struct Cloud {
  std::map<std::pair<RunId, RecordNumber>, Reading> readings;
  std::vector<Reject> rejects;
  std::map<RunId, wire::RunState> runs;  ///< Those that have records.
  std::size_t repeats = 0;
  std::size_t raw_copies = 0;
  std::string notice;

  void take(const std::string& message) {
    const auto shipment = wire::decode_shipment(message);
    REQUIRE(shipment);
    REQUIRE(message.size() <= wire::max_shipment_bytes);
    for (const wire::RunState& run : shipment->manifest) {
      if (run.accepted > 0) runs[run.run] = run;
    }
    if (!shipment->notice.empty()) notice = shipment->notice;
    for (const wire::Parcel& parcel : shipment->parcels) {
      const auto batch = wire::unpack(parcel);
      REQUIRE(batch);
      RecordNumber& accepted = runs[parcel.run].accepted;
      if (parcel.count > 0) accepted = std::max(accepted, parcel.first + parcel.count - 1);
      raw_copies += batch->raw_copies.size();
      rejects.insert(rejects.end(), batch->records.rejects.begin(), batch->records.rejects.end());
      for (const Reading& reading : batch->records.readings) {
        if (!readings.emplace(std::pair(parcel.run, reading.stamp.number), reading).second) {
          ++repeats;
        }
      }
    }
  }

  /// How many numbers were reported as lost for that cause, and never arrived.
  std::size_t lost(wire::Loss::Cause cause) const {
    std::size_t count = 0;
    for (const auto& [id, run] : runs) {
      for (const wire::Loss& loss : run.evicted) {
        for (RecordNumber n = loss.numbers.first; n <= loss.numbers.last; ++n) {
          if (loss.cause == cause && !readings.contains({id, n})) ++count;
        }
      }
    }
    return count;
  }
};

/// A real buffer in a temporary folder, on a fake machine.
struct Rig {
  TemporaryFolder folder;
  BufferOptions options{.path = folder.path() / "buffer.db"};
  FakeMachine machine;
  std::uint64_t seed = 1;
  Chance chance = [this] {
    return (seed = seed * 6364136223846793005U + 1442695040888963407U) | 1;
  };
  std::optional<GatewayClock> clock;
  std::optional<Buffer> buffer;
  Cloud cloud;
  std::int64_t made = 0;

  Rig() { restart(); }

  void restart() {
    buffer.reset();
    clock.emplace(machine);
    buffer.emplace(options, *clock, chance);
  }

  /// Readings that each have their own odometer value, and bits that do not compress.
  Batch batch(std::size_t count, const std::string& source = "van") {
    Batch batch{.source = source, .format = "json"};
    for (std::size_t i = 0; i < count; ++i) {
      Reading reading{.vehicle_id = "V1", .measured_at = clock->now(), .gateway_timed = true};
      reading.signals.set_steps(Signal::odometer_km, ++made);
      reading.signals.set_steps(Signal::speed_kph, static_cast<std::int64_t>(chance() >> 50));
      batch.records.readings.push_back(reading);
    }
    return batch;
  }

  std::string noise(std::size_t size) {
    std::string bytes(size, '\0');
    for (char& byte : bytes) byte = static_cast<char>(chance() >> 56);
    return bytes;
  }

  /// Whether it was stored.
  bool append(Batch batch, Retention retention = Retention::kept, const Bookmarks& marks = {}) {
    return !buffer->append({&batch, 1}, retention, marks);
  }

  /// Ships everything over a perfect link.
  void drain() {
    for (int turn = 0; buffer->totals().parcels > 0 || buffer->has_news(); ++turn) {
      REQUIRE(turn < 1'000);
      const Cargo cargo = buffer->cargo(64 << 10);
      cloud.take(wire::encode(cargo.shipment));
      buffer->release(cargo.cover);
    }
  }
};

}  // namespace waybill::edge
