#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shared/model/result.hpp"
#include "shared/model/transit.hpp"

// The parts of gtfs-realtime.proto that Waybill reads, under the names that it gives them. Views
// point into the payload. Times are Unix seconds, and zero where the feed gives none.
namespace waybill::formats::gtfs {

inline constexpr std::size_t max_entities = 200'000;
inline constexpr std::size_t max_stop_time_updates = 10'000;  ///< Of one trip.

struct TripDescriptor {
  enum Relationship : std::int32_t {
    scheduled = 0,
    added = 1,
    canceled = 3,
    replacement = 5,
    duplicated = 6,
    deleted = 7,
    brand_new = 8,
  };
  std::string_view trip_id, route_id, start_time, start_date;
  std::optional<std::uint32_t> direction_id;
  Relationship relationship = scheduled;
};

struct VehicleDescriptor {
  std::string_view id, label;
};

struct StopTimeEvent {
  std::optional<std::int32_t> delay;
  std::int64_t time = 0;
  std::int64_t scheduled_time = 0;
};

/// A stop-time update, with the one of its two events that counts: the arrival if that has a time
/// or a delay, else the departure.
struct Prediction {
  std::string_view stop_id;
  std::optional<std::uint32_t> stop_sequence;
  StopTimeEvent event;
  bool is_arrival = false;
};

struct TripUpdate {
  TripDescriptor trip;
  TripDescriptor properties;  ///< The id, date and start of the copy, if the trip is duplicated.
  VehicleDescriptor vehicle;
  std::vector<Prediction> predictions;  ///< Of the stops that are not SKIPPED or NO_DATA.
  std::size_t stop_time_updates = 0;    ///< Those included.
  std::int64_t timestamp = 0;
  std::optional<std::int32_t> delay;
};

struct VehiclePosition {
  TripDescriptor trip;
  VehicleDescriptor vehicle;
  std::string_view stop_id;
  std::int64_t timestamp = 0;
  std::optional<double> latitude, longitude, bearing, odometer, speed;
  std::optional<std::int32_t> delay;  ///< From OVapi's extension.
};

/// Each message is still encoded.
struct FeedEntity {
  std::string_view id;
  bool is_deleted = false;
  std::optional<std::string_view> trip_update, vehicle, alert;
};

struct FeedMessage {
  std::int64_t timestamp = 0;
  std::vector<std::string_view> entities;  ///< Each still encoded.
};

Result<FeedMessage> decode_feed(std::string_view bytes);
Result<FeedEntity> decode_entity(std::string_view bytes);
/// Overwrites `update`, and keeps its memory.
std::optional<Error> decode_trip_update(std::string_view bytes, TripUpdate& update);
Result<VehiclePosition> decode_vehicle_position(std::string_view bytes);
/// Fills all but the id and the time. Of several translations it takes the first.
Result<ServiceAlert> decode_alert(std::string_view bytes);

/// A whole feed of one entity, which can be parsed alone.
std::string feed_of(std::int64_t timestamp, std::string_view entity);

/// The instant of a feed's timestamp, unless that is zero, negative or after 9999.
std::optional<Time> to_time(std::int64_t timestamp);

}  // namespace waybill::formats::gtfs
