#include "shared/wire/mqtt_topics.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include "shared/model/text.hpp"

namespace waybill::wire {
namespace {

std::string_view prefix_of(Lane lane) {
  return lane == Lane::shipments ? "waybill/v1/up" : "waybill/v1/live";
}

}  // namespace

unsigned shard_of(std::string_view gateway) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(gateway.data()), gateway.size()) % shard_count;
}

std::string uplink_topic(Lane lane, std::string_view gateway) {
  return fmt::format("{}/{}/{}", prefix_of(lane), shard_of(gateway), gateway);
}

std::string uplink_filter(Lane lane, std::optional<unsigned> shard) {
  return fmt::format("{}/{}/+", prefix_of(lane), shard ? std::to_string(*shard) : "+");
}

std::string receipt_topic(std::string_view gateway) {
  return fmt::format("waybill/v1/down/{}", gateway);
}

std::optional<Sender> sender_of(std::string_view topic) {
  const std::string_view gateway = topic.substr(topic.rfind('/') + 1);
  if (!is_plain_name(gateway)) return std::nullopt;
  for (const Lane lane : {Lane::shipments, Lane::latest}) {
    if (topic == uplink_topic(lane, gateway)) return Sender{lane, std::string(gateway)};
  }
  return std::nullopt;
}

}  // namespace waybill::wire
