#pragma once

#include <optional>
#include <span>

#include "cloud/storage/kafka_message.hpp"
#include "shared/model/result.hpp"

// The archive's objects and their names. docs/formats.md describes both.
namespace waybill::cloud {

inline constexpr std::size_t max_object_bytes = std::size_t{512} << 20;

/// The archive's top folders.
namespace shelves {
inline constexpr const char* raw = "raw";
inline constexpr const char* corrections = "corrections";
inline constexpr const char* registry = "registry";
}  // namespace shelves

/// The time that a record is filed under: for a shipment, when the bridge got it; for any other, or
/// if its headers do not say, its timestamp.
Time filing_time(const kafka::Message& message);

struct Object {
  std::string name;
  std::string bytes;
};

/// One object for each shelf and hour among the records, each in order of filing time.
std::vector<Object> make_objects(std::span<const kafka::Message> messages);

/// Takes any bytes, and checks them against the hash in the name.
Result<std::vector<kafka::Message>> open_object(std::string_view name, std::string_view bytes);

/// The filing time of an object's first record, or nothing if this is not an object's name.
std::optional<Time> start_of_object(std::string_view name);

/// Sorts after the name of every object on the shelf that starts earlier, and before the rest.
std::string name_at(std::string_view shelf, Time time);

}  // namespace waybill::cloud
