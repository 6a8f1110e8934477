#include "shared/wire/telemetry.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "shared/model/text.hpp"
#include "shared/wire/flat.hpp"
#include "telemetry_generated.h"

namespace waybill::wire {
namespace {

constexpr std::uint16_t telemetry_version = 1;

constexpr flatbuffers::voffset_t field_of(Signal signal) {
  return static_cast<flatbuffers::voffset_t>(fb::Reading::VT_SPEED_KPH + 2 * index_of(signal));
}
static_assert(field_of(catalogue.back().signal) == fb::Reading::VT_IGNITION,
              "telemetry.fbs must list the catalogue's signals, in its order");

using Text = flatbuffers::Offset<flatbuffers::String>;

/// The names of the last reading's extra signals, which the next mostly has too, in that order.
using LastNames = std::vector<std::pair<std::string_view, Text>>;

auto put(flatbuffers::FlatBufferBuilder& builder, const Extra& extra, Text name) {
  const auto* text = std::get_if<std::string>(&extra.value);
  const auto text_field = text != nullptr ? builder.CreateString(*text) : 0;
  fb::ExtraBuilder table(builder);
  table.add_name(name);
  table.add_text(text_field);
  if (const auto* number = std::get_if<double>(&extra.value)) table.add_number(*number);
  if (const auto* flag = std::get_if<bool>(&extra.value)) table.add_flag(*flag);
  return table.Finish();
}

auto put(flatbuffers::FlatBufferBuilder& builder, const Reading& reading, LastNames& names) {
  if (names.size() < reading.extra.size()) names.resize(reading.extra.size());
  auto last = names.begin();
  const auto extra = put_each(builder, reading.extra, [&](const Extra& one) {
    if (last->second.IsNull() || last->first != one.name)
      *last = {one.name, builder.CreateSharedString(one.name)};
    return put(builder, one, last++->second);
  });
  fb::ReadingBuilder table(builder);
  table.add_measured_at_ms(unix_ms(reading.measured_at));
  for (const SignalInfo& about : catalogue) {
    if (const auto value = reading.signals.get(about.signal)) {
      builder.AddElement(field_of(about.signal), *value);
    }
  }
  table.add_extra(extra);
  return table.Finish();
}

bool read(const fb::Extra& table, Extra& extra) {
  const std::string_view name = view_of(table.name());
  const std::string_view text = view_of(table.text());
  if (!is_name(name) || text.size() > max_extra_text_bytes || !is_text(text)) return false;
  extra.name = name;
  if (const auto number = table.number()) {
    extra.value = *number;
    return std::isfinite(*number);
  }
  if (const auto flag = table.flag()) {
    extra.value = *flag;
  } else {
    extra.value = std::string(text);
  }
  return true;
}

bool has_repeated_name(const std::vector<Extra>& extra) {
  if (extra.size() < 2) return false;
  std::vector<std::string_view> names;
  names.reserve(extra.size());
  for (const Extra& one : extra) names.emplace_back(one.name);
  std::ranges::sort(names);
  return std::ranges::adjacent_find(names) != names.end();
}

bool has_same_names(const Reading& one, const Reading& other) {
  return std::ranges::equal(one.extra, other.extra, {}, &Extra::name, &Extra::name);
}

bool read(const fb::Reading& table, Copier& allowance, Reading& reading) {
  reading.measured_at = from_unix_ms(table.measured_at_ms());
  // The generated class hides its base, whose fields can be asked for by number.
  const auto& fields = reinterpret_cast<const flatbuffers::Table&>(table);
  for (const SignalInfo& about : catalogue) {
    const auto value = fields.GetOptional<double, double>(field_of(about.signal));
    if (value && !reading.signals.set(about.signal, *value)) return false;
  }
  if (size_of(table.extra()) > max_extras) return false;
  reading.extra.resize(size_of(table.extra()));
  for (flatbuffers::uoffset_t i = 0; i < reading.extra.size(); ++i) {
    const fb::Extra& extra = *table.extra()->Get(i);
    if (!allowance.spend(8 + size_of(extra.text())) || !read(extra, reading.extra[i])) return false;
  }
  return is_printable(reading.measured_at);
}

}  // namespace

std::string encode_telemetry(std::string_view source, std::span<const Stretch> stretches) {
  thread_local flatbuffers::FlatBufferBuilder builder;
  builder.Clear();
  std::vector<flatbuffers::Offset<fb::Reading>> rows;
  std::vector<std::uint16_t> after_ms;
  LastNames names;
  for (const auto& [readings, received_after] : stretches) {
    for (const Reading& reading : readings) rows.push_back(put(builder, reading, names));
    after_ms.resize(rows.size(), static_cast<std::uint16_t>(received_after.count()));
  }
  const auto list = builder.CreateVector(rows);
  const auto afters = std::ranges::max(after_ms) > 0 ? builder.CreateVector(after_ms) : 0;
  const auto source_field = builder.CreateString(source.data(), source.size());
  const auto vehicle = builder.CreateString(stretches.front().readings.front().vehicle_id);
  fb::FinishTelemetryBuffer(builder, fb::CreateTelemetry(builder, telemetry_version, vehicle,
                                                         source_field, list, afters));
  return std::string(view_of(builder));
}

Result<Telemetry> decode_telemetry(std::string_view bytes) {
  const AlignedBytes aligned(bytes);
  const auto* table = aligned.root<fb::Telemetry>(fb::TelemetryIdentifier());
  if (table == nullptr) return Error{"not a Waybill telemetry record"};
  if (table->version() > telemetry_version) {
    return Error{fmt::format("the telemetry is of version {}, and this release reads up to {}",
                             table->version(), telemetry_version)};
  }
  const std::string_view vehicle = view_of(table->vehicle_id());
  Telemetry telemetry{.source = table->source()->str()};
  Copier allowance(bytes.size());
  if (!is_name(vehicle) || !is_name(telemetry.source) || table->readings()->size() == 0 ||
      !allowance.spend(std::uint64_t{8} * table->readings()->size())) {
    return Error{"the telemetry lacks a vehicle, a source or readings"};
  }
  if (const auto* after_ms = table->received_after_ms()) {
    telemetry.received_after_ms.assign(after_ms->begin(), after_ms->end());
    if (after_ms->size() != table->readings()->size() ||
        Duration(std::ranges::max(telemetry.received_after_ms)) > most_received_after) {
      return Error{"the telemetry's `received_after_ms` must be 0 to 1000 for each reading"};
    }
  }
  telemetry.readings.reserve(table->readings()->size());
  const Reading* last = nullptr;
  for (const fb::Reading* row : *table->readings()) {
    Reading& reading = telemetry.readings.emplace_back();
    reading.vehicle_id = vehicle;
    const bool is_sound =
        read(*row, allowance, reading) &&
        ((last != nullptr && has_same_names(*last, reading)) || !has_repeated_name(reading.extra));
    if (!is_sound) return Error{"the telemetry has an unsound reading"};
    last = &reading;
  }
  return telemetry;
}

}  // namespace waybill::wire
