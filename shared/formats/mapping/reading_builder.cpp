#include "shared/formats/mapping/reading_builder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "shared/model/text.hpp"

namespace waybill::formats {
namespace {

/// Less than the time between two fixes, so that the halves of different ones are never joined.
constexpr Duration max_gap_between_halves{90};
constexpr std::size_t max_waiting_halves = 10'000;
constexpr std::string_view half_position = "a latitude or longitude came without the other";

bool is_empty(const Reading& reading) {
  return reading.signals.empty() && reading.extra.empty();
}

}  // namespace

void ReadingBuilder::Tally::leave_out(const Lookup& field, std::string_view why) {
  if (left_out++ > 0) return;
  first_left_out = field.empty() ? std::string(why) : fmt::format("{}: {}", field.name, why);
}

ReadingBuilder::ReadingBuilder(Mapping mapping)
    : mapping_(std::move(mapping)),
      values_(mapping_.paths.size()),
      positions_come_in_halves_(std::ranges::any_of(mapping_.rules, [](const ValueRule& rule) {
        return rule.signal == Signal::latitude && !rule.where.empty();
      })) {}

void ReadingBuilder::begin(const Context& context, Parsed& out, DecimalMark decimal) {
  context_ = &context;
  out_ = &out;
  decimal_ = mapping_.decimal.value_or(decimal);
  reading_limit_ = out.records.readings.size() + max_readings_per_payload;
  extras_ = 0;
}

std::optional<Error> ReadingBuilder::add_record(std::string_view bytes) {
  if (out_->is_cut_short) return std::nullopt;
  std::vector<Reading>& readings = out_->records.readings;
  if (readings.size() >= reading_limit_) return Error{"the payload has over 2,000,000 readings"};
  for (const auto& [field, literal] : mapping_.reject) {
    if (const Value& value = field.in(values_); literal.matches(value)) {
      return Error{
          fmt::format("the mapping rejects a record whose {} is {}", field.name, shown(value))};
    }
  }
  Tally tally{readings.size()};
  if (auto error = build(tally, bytes)) {
    readings.resize(tally.first_reading);
    if (auto reported = reported_error()) return reported;
    return error;
  }
  if (tally.left_out > 0) {
    if (out_->first_left_out.empty()) out_->first_left_out = std::move(tally.first_left_out);
    out_->values_left_out += tally.left_out;
  }
  for (const Reading& reading : std::span(readings).subspan(tally.first_reading)) {
    extras_ += reading.extra.size();
  }
  out_->is_cut_short = context_->extras_allowed && extras_ > *context_->extras_allowed;
  return std::nullopt;
}

std::optional<Error> ReadingBuilder::build(Tally& tally, std::string_view bytes) {
  std::optional<Time> time;
  for (const ValueRule& rule : mapping_.rules) {
    if (!rule.applies(values_)) continue;
    tally.applies = true;
    const Value& value = rule.from.in(values_);
    tally.present |= value.kind != Value::Kind::absent;
    if (!value.known() || rule.is_marker(value)) continue;
    if (rule.time) {
      const Result<Time> own = rule.time->read(values_, decimal_);
      if (own) apply(rule, value, reading_at(*own, false, tally), tally);
      if (!own) tally.leave_out(rule.from, own.error().message);
      continue;
    }
    if (!time) {
      const Result<Time> read = record_time();
      if (!read) return read.error();
      time = *read;
    }
    Reading& reading = reading_at(*time, mapping_.gateway_timed, tally);
    if (rule.store_usual(value, reading.signals)) {
      tally.kept = true;
    } else {
      apply(rule, value, reading, tally);
    }
  }

  if (!tally.kept) {
    if (tally.left_out > 0) return Error{"no usable value: " + tally.first_left_out};
    const auto names_its_signal = [&](const ValueRule& rule) {
      return !rule.where.empty() && rule.where.front().first.in(values_).known();
    };
    // A record of a signal that the mapping does not want is like a field that it does not name.
    if (!tally.applies && std::ranges::any_of(mapping_.rules, names_its_signal))
      return std::nullopt;
    const Result<Time> read = record_time();
    if (!read && mapping_.time && (tally.present || mapping_.time->from.in(values_).known())) {
      return read.error();
    }
    if (!tally.present || !read) {
      return Error{"none of the mapped signals is in " +
                   (bytes.empty() ? "the record" : quoted(bytes, 200))};
    }
    reading_at(*read, mapping_.gateway_timed, tally);  // The vehicle reported, and knew nothing.
  }
  if (auto error = name_vehicle(tally)) return error;
  settle_positions(tally);
  return std::nullopt;
}

void ReadingBuilder::apply(const ValueRule& rule, const Value& value, Reading& reading,
                           Tally& tally) {
  if (const auto error = rule.store(value, values_, decimal_, reading)) {
    tally.leave_out(rule.from, error->message);
    if (is_empty(reading)) out_->records.readings.pop_back();  // It was made for this value.
  } else {
    tally.kept = true;
  }
}

inline Reading& ReadingBuilder::reading_at(Time time, bool gateway_timed, const Tally& tally) {
  std::vector<Reading>& readings = out_->records.readings;
  for (std::size_t i = tally.first_reading; i < readings.size(); ++i) {
    if (readings[i].measured_at == time) return readings[i];
  }
  Reading& reading = readings.emplace_back();
  reading.measured_at = time;
  reading.gateway_timed = gateway_timed;
  return reading;
}

Result<Time> ReadingBuilder::record_time() const {
  if (mapping_.gateway_timed) return context_->now;
  if (!mapping_.time) return Error{"no time"};
  return mapping_.time->read(values_, decimal_);
}

std::optional<Error> ReadingBuilder::name_vehicle(const Tally& tally) {
  const Value& value = mapping_.vehicle.in(values_);
  std::string number;
  std::string_view id = value.known() ? value.text : context_->vehicle_id;
  if (value.kind == Value::Kind::integer) id = number = spelling(value);
  if (!is_name(id)) {
    if (value.known()) {
      return Error{fmt::format("the vehicle id {} in {} is not 1 to 200 bytes of plain UTF-8 text",
                               shown(value), mapping_.vehicle.name)};
    }
    return Error{
        fmt::format("no vehicle id{}: give one with --vehicle, or the source's vehicle key",
                    mapping_.vehicle.empty() ? "" : " in the field " + mapping_.vehicle.name)};
  }
  for (Reading& reading : std::span(out_->records.readings).subspan(tally.first_reading)) {
    reading.vehicle_id = id;
  }
  return std::nullopt;
}

/// Removes false positions, and puts the record's readings in order of time.
void ReadingBuilder::settle_positions(Tally& tally) {
  std::vector<Reading>& readings = out_->records.readings;
  for (std::size_t i = readings.size(); i-- > tally.first_reading;) {
    Signals& signals = readings[i].signals;
    const bool half = signals.has(Signal::latitude) != signals.has(Signal::longitude);
    const bool waits = half && positions_come_in_halves_ && !pair_position(readings[i], tally);
    if (!signals.drop_false_position()) continue;
    if (!waits) tally.leave_out({}, half ? half_position : "the position (0, 0) means no fix");
    if (is_empty(readings[i]) && (waits || readings.size() > tally.first_reading + 1)) {
      readings.erase(readings.begin() + static_cast<std::ptrdiff_t>(i));
    }
  }
  if (readings.size() > tally.first_reading + 1) {
    std::ranges::sort(std::span(readings).subspan(tally.first_reading), {}, &Reading::measured_at);
  }
}

/// Completes the reading's position, or keeps its half for the next record.
bool ReadingBuilder::pair_position(Reading& reading, Tally& tally) {
  const Signal signal =
      reading.signals.has(Signal::latitude) ? Signal::latitude : Signal::longitude;
  if (const auto waiting = halves_.extract(reading.vehicle_id)) {
    const HalfPosition& other = waiting.mapped();
    if (other.signal != signal &&
        std::chrono::abs(reading.measured_at - other.time) <= max_gap_between_halves) {
      return reading.signals.set_steps(other.signal, other.steps);
    }
    tally.leave_out({}, half_position);
  }
  if (halves_.size() >= max_waiting_halves) finish(*out_);
  halves_[reading.vehicle_id] = {signal, reading.signals.steps(signal), reading.measured_at};
  return false;
}

std::optional<Error> ReadingBuilder::reported_error() const {
  std::string said;
  for (const std::size_t slot : mapping_.error.slots) {
    const std::string part = spelling(values_[slot]);
    if (!part.empty()) said += (said.empty() ? "" : ": ") + part;
  }
  if (said.empty()) return std::nullopt;
  return Error{"no reading: the sender says " + quoted(said, 300)};
}

void ReadingBuilder::finish(Parsed& out) {
  if (!halves_.empty() && out.first_left_out.empty()) out.first_left_out = half_position;
  out.values_left_out += halves_.size();
  halves_.clear();
}

}  // namespace waybill::formats
