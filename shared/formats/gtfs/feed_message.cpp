#include "shared/formats/gtfs/feed_message.hpp"

#include <fmt/core.h>

#include <array>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <span>
#include <stdexcept>

namespace waybill::formats::gtfs {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;

// A field is known by its number and its wire type together, so that one of another type is skipped
// like any unknown field.
constexpr std::uint32_t varint(std::uint32_t field) {
  return protozero::tag_and_type(field, pbf_wire_type::varint);
}
constexpr std::uint32_t nested(std::uint32_t field) {
  return protozero::tag_and_type(field, pbf_wire_type::length_delimited);
}
constexpr std::uint32_t float32(std::uint32_t field) {
  return protozero::tag_and_type(field, pbf_wire_type::fixed32);
}
constexpr std::uint32_t float64(std::uint32_t field) {
  return protozero::tag_and_type(field, pbf_wire_type::fixed64);
}

std::string_view view(pbf_reader& in) {
  const protozero::data_view bytes = in.get_view();
  return {bytes.data(), bytes.size()};
}

void require_at_most(std::size_t limit, std::size_t count, const char* what) {
  if (count > limit) throw std::length_error(fmt::format("it has more than {} {}", limit, what));
}

// clang-format off
void read(pbf_reader in, TripDescriptor& trip) {
  while (in.next()) switch (in.tag_and_type()) {
    case nested(1): trip.trip_id = view(in); break;
    case nested(2): trip.start_time = view(in); break;
    case nested(3): trip.start_date = view(in); break;
    case varint(4): trip.relationship = TripDescriptor::Relationship{in.get_enum()}; break;
    case nested(5): trip.route_id = view(in); break;
    case varint(6): trip.direction_id = in.get_uint32(); break;
    default: in.skip();
  }
}

void read_trip_properties(pbf_reader in, TripDescriptor& trip) {
  while (in.next()) switch (in.tag_and_type()) {
    case nested(1): trip.trip_id = view(in); break;
    case nested(2): trip.start_date = view(in); break;
    case nested(3): trip.start_time = view(in); break;
    default: in.skip();
  }
}

void read(pbf_reader in, VehicleDescriptor& vehicle) {
  while (in.next()) switch (in.tag_and_type()) {
    case nested(1): vehicle.id = view(in); break;
    case nested(2): vehicle.label = view(in); break;
    default: in.skip();
  }
}

void read(pbf_reader in, StopTimeEvent& event) {
  while (in.next()) switch (in.tag_and_type()) {
    case varint(1): event.delay = in.get_int32(); break;
    case varint(2): event.time = in.get_int64(); break;
    case varint(4): event.scheduled_time = in.get_int64(); break;
    default: in.skip();
  }
}

void read_stop_time_update(pbf_reader in, TripUpdate& update) {
  require_at_most(max_stop_time_updates, ++update.stop_time_updates, "stop-time updates");
  constexpr std::int32_t skipped = 1, no_data = 2;
  Prediction& prediction = update.predictions.emplace_back();
  pbf_reader departure;
  std::int32_t relationship = 0;
  while (in.next()) switch (in.tag_and_type()) {
    case varint(1): prediction.stop_sequence = in.get_uint32(); break;
    case nested(2): read(in.get_message(), prediction.event); break;
    case nested(3): departure = in.get_message(); break;
    case nested(4): prediction.stop_id = view(in); break;
    case varint(5): relationship = in.get_enum(); break;
    default: in.skip();
  }
  prediction.is_arrival = prediction.event.time != 0 || prediction.event.delay;
  if (!prediction.is_arrival) read(departure, prediction.event = {});
  if (relationship == skipped || relationship == no_data) update.predictions.pop_back();
}

void read(pbf_reader in, TripUpdate& update) {
  while (in.next()) switch (in.tag_and_type()) {
    case nested(1): read(in.get_message(), update.trip); break;
    case nested(2): read_stop_time_update(in.get_message(), update); break;
    case nested(3): read(in.get_message(), update.vehicle); break;
    case varint(4): update.timestamp = in.get_int64(); break;
    case varint(5): update.delay = in.get_int32(); break;
    case nested(6): read_trip_properties(in.get_message(), update.properties); break;
    default: in.skip();
  }
}

void read_position(pbf_reader in, VehiclePosition& position) {
  while (in.next()) switch (in.tag_and_type()) {
    case float32(1): position.latitude = in.get_float(); break;
    case float32(2): position.longitude = in.get_float(); break;
    case float32(3): position.bearing = in.get_float(); break;
    case float64(4): position.odometer = in.get_double(); break;
    case float32(5): position.speed = in.get_float(); break;
    default: in.skip();
  }
}

void read_ovapi_extension(pbf_reader in, VehiclePosition& position) {
  while (in.next(1, pbf_wire_type::varint)) position.delay = in.get_int32();
}

void read(pbf_reader in, VehiclePosition& position) {
  while (in.next()) switch (in.tag_and_type()) {
    case nested(1): read(in.get_message(), position.trip); break;
    case nested(2): read_position(in.get_message(), position); break;
    case varint(5): position.timestamp = in.get_int64(); break;
    case nested(7): position.stop_id = view(in); break;
    case nested(8): read(in.get_message(), position.vehicle); break;
    case nested(1003): read_ovapi_extension(in.get_message(), position); break;
    default: in.skip();
  }
}

std::string first_translation(pbf_reader in) {
  if (!in.next(1, pbf_wire_type::length_delimited)) return {};
  pbf_reader translation = in.get_message();
  return translation.next(1, pbf_wire_type::length_delimited) ? translation.get_string() : "";
}

void read(pbf_reader in, ServiceAlert::Period& period) {
  // Feeds write an open end as zero, or as a time that never comes.
  while (in.next()) switch (in.tag_and_type()) {
    case varint(1): period.start = to_time(in.get_int64()); break;
    case varint(2): period.end = to_time(in.get_int64()); break;
    default: in.skip();
  }
}

void read(pbf_reader in, ServiceAlert::Subject& subject) {
  TripDescriptor trip;
  while (in.next()) switch (in.tag_and_type()) {
    case nested(1): subject.operator_id = view(in); break;
    case nested(2): subject.line_id = view(in); break;
    case nested(4): read(in.get_message(), trip); break;
    case nested(5): subject.stop_id = view(in); break;
    default: in.skip();
  }
  subject.trip_id = trip.trip_id;
  if (subject.line_id.empty()) subject.line_id = trip.route_id;
}

// The values of three enumerations, from 1.
constexpr std::array causes{
    "unknown_cause", "other_cause", "technical_problem", "strike", "demonstration", "accident",
    "holiday", "weather", "maintenance", "construction", "police_activity", "medical_emergency",
    "special_event"};
constexpr std::array effects{
    "no_service", "reduced_service", "significant_delays", "detour", "additional_service",
    "modified_service", "other_effect", "unknown_effect", "stop_moved", "no_effect",
    "accessibility_issue"};
constexpr std::array severities{"unknown_severity", "info", "warning", "severe"};

std::string name_of(std::span<const char* const> names, std::uint32_t value) {
  return value >= 1 && value <= names.size() ? names[value - 1] : std::to_string(value);
}

void read(pbf_reader in, ServiceAlert& alert) {
  while (in.next()) {
    switch (in.tag_and_type()) {
      case nested(1): read(in.get_message(), alert.periods.emplace_back()); break;
      case nested(5): read(in.get_message(), alert.subjects.emplace_back()); break;
      case varint(6): alert.cause = name_of(causes, in.get_uint32()); break;
      case varint(7): alert.effect = name_of(effects, in.get_uint32()); break;
      case nested(8): alert.url = first_translation(in.get_message()); break;
      case nested(10): alert.header = first_translation(in.get_message()); break;
      case nested(11): alert.description = first_translation(in.get_message()); break;
      case varint(14): alert.severity = name_of(severities, in.get_uint32()); break;
      default: in.skip();
    }
    require_at_most(max_alert_parts, alert.periods.size(), "active periods");
    require_at_most(max_alert_parts, alert.subjects.size(), "informed entities");
  }
}

void read(pbf_reader in, FeedEntity& entity) {
  while (in.next()) switch (in.tag_and_type()) {
    case nested(1): entity.id = view(in); break;
    case varint(2): entity.is_deleted = in.get_uint64() != 0; break;
    case nested(3): entity.trip_update = view(in); break;
    case nested(4): entity.vehicle = view(in); break;
    case nested(5): entity.alert = view(in); break;
    default: in.skip();
  }
}

void read(pbf_reader in, FeedMessage& feed) {
  std::optional<pbf_reader> header;
  while (in.next()) {
    switch (in.tag_and_type()) {
      case nested(1): header = in.get_message(); break;
      case nested(2): feed.entities.push_back(view(in)); break;
      default: in.skip();
    }
    require_at_most(max_entities, feed.entities.size(), "entities");
  }
  if (!header) throw std::invalid_argument("it has no header");
  while (header->next(3, pbf_wire_type::varint)) feed.timestamp = header->get_int64();
}
// clang-format on

template <class Message>
std::optional<Error> decode_into(std::string_view bytes, Message& message) {
  try {
    read(pbf_reader(bytes.data(), bytes.size()), message);
    return std::nullopt;
  } catch (const protozero::end_of_buffer_exception&) {
    return Error{"it is cut short, or is not a protocol buffer"};
  } catch (const protozero::exception&) {
    return Error{"it is not a protocol buffer"};
  } catch (const std::logic_error& error) {
    return Error{error.what()};
  }
}

template <class Message>
Result<Message> decode(std::string_view bytes) {
  Message message;
  if (auto error = decode_into(bytes, message)) return *std::move(error);
  return message;
}

}  // namespace

Result<FeedMessage> decode_feed(std::string_view bytes) {
  return decode<FeedMessage>(bytes);
}
Result<FeedEntity> decode_entity(std::string_view bytes) {
  return decode<FeedEntity>(bytes);
}
Result<VehiclePosition> decode_vehicle_position(std::string_view bytes) {
  return decode<VehiclePosition>(bytes);
}
Result<ServiceAlert> decode_alert(std::string_view bytes) {
  return decode<ServiceAlert>(bytes);
}

std::optional<Error> decode_trip_update(std::string_view bytes, TripUpdate& update) {
  std::vector<Prediction> room = std::move(update.predictions);
  room.clear();
  update = {.predictions = std::move(room)};
  return decode_into(bytes, update);
}

std::string feed_of(std::int64_t timestamp, std::string_view entity) {
  std::string bytes;
  protozero::pbf_writer feed(bytes);
  {
    protozero::pbf_writer header(feed, 1);
    header.add_string(1, "2.0");
    header.add_int64(3, timestamp);
  }
  feed.add_bytes(2, entity.data(), entity.size());
  return bytes;
}

std::optional<Time> to_time(std::int64_t timestamp) {
  constexpr std::int64_t year_10000 = 253'402'300'800;
  if (timestamp <= 0 || timestamp >= year_10000) return std::nullopt;
  return from_unix_ms(timestamp * 1'000);
}

}  // namespace waybill::formats::gtfs
