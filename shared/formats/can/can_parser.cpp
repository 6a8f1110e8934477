#include "shared/formats/can/can_parser.hpp"

#include <fmt/core.h>

#include <cmath>

#include "shared/model/text.hpp"

namespace waybill::formats {
namespace {

void add_extra(const can::Value& value, std::vector<Extra>& extra) {
  const can::Binding& binding = *value.binding;
  const auto& labels = binding.from.field->labels;
  const auto label = binding.labelled ? labels.find(value.raw) : labels.end();
  Extra& added = extra.emplace_back(binding.extra, value.number);
  if (label != labels.end()) added.value = label->second;
}

/// The value as the catalogue holds it. Some buses give a speed in reverse as negative.
bool set_signal(const can::Value& value, Signals& signals) {
  const Signal signal = *value.binding->signal;
  const double number = signal == Signal::speed_kph ? std::abs(value.number) : value.number;
  return !value.out_of_range && signals.set(signal, number);
}

}  // namespace

CanParser::CanParser(const FormatOptions& options)
    : decoder_(options), sampled_(options.sampled), channels_(decoder_.channels()) {}

void CanParser::take_live(const can::Frame& frame, Time at, const Context& context, Parsed& out) {
  if (Reading* reading = take(frame, at, context, out)) reading->gateway_timed = true;
}

std::optional<Error> CanParser::parse_line(std::string_view line, const Context& context,
                                           Parsed& out) {
  if (std::optional<Error> error = can::read_candump_line(line, line_)) return error;
  if (!line_.has_data) return std::nullopt;
  if (line_.time) {
    take(line_.frame, *line_.time, context, out);
  } else if (sampled_) {
    return Error{"the frame has no time; record with `candump -l`: " + quoted(line)};
  } else {
    take_live(line_.frame, context.now, context, out);
  }
  return std::nullopt;
}

Reading* CanParser::take(const can::Frame& frame, Time at, const Context& context, Parsed& out) {
  const std::span<const can::Value> values = decoder_.decode(frame);
  if (values.empty()) return nullptr;
  Signals signals;
  std::vector<Extra> extra;
  for (const can::Value& value : values) {
    const std::optional<Signal> signal = value.binding->signal;
    if (!signal) {
      if (!is_wanted(value, at) || extra.size() == max_extras) continue;
      extra.reserve(values.size());
      add_extra(value, extra);
    } else if (!set_signal(value, signals)) {
      leave_out(out, [&] {
        return fmt::format("{} of {:g} in frame {:X} is out of range", info(*signal).name,
                           value.number, frame.id);
      });
    } else if (!is_wanted(value, at)) {
      signals.clear(*signal);
    }
  }
  if (signals.has(Signal::latitude) || signals.has(Signal::longitude)) {
    pair_coordinates(signals, at);
  }
  if (signals.empty() && extra.empty()) return nullptr;
  Reading& reading = add_reading(at, context, out);
  reading.signals = signals;
  reading.extra = std::move(extra);
  return &reading;
}

bool CanParser::is_wanted(const can::Value& value, Time at) {
  if (!sampled_) return true;
  const can::Binding& binding = *value.binding;
  Channel& channel = channels_[value.channel];
  if (!channel.precedence.admit(value.rank, at, patience_for(binding.signal))) return false;
  const std::int64_t slot = at.time_since_epoch() / finest_interval;
  const bool is_state = binding.signal ? binding.signal == Signal::ignition
                                       : binding.from.field->bits == 1 || !binding.values.empty() ||
                                             !binding.from.field->labels.empty();
  if (slot == channel.slot && (!is_state || value.number == channel.number)) return false;
  channel.slot = slot;
  channel.number = value.number;
  return true;
}

/// Latitude and longitude may come in frames of their own. The position is given with the second.
void CanParser::pair_coordinates(Signals& signals, Time at) {
  constexpr std::array halves{Signal::latitude, Signal::longitude};
  constexpr Duration longest_wait{500};
  for (std::size_t i = 0; i < halves.size(); ++i) {
    if (const std::optional<double> degrees = signals.get(halves[i])) {
      unpaired_[i] = {at, *degrees};
    } else if (unpaired_[i] && std::chrono::abs(at - unpaired_[i]->at) <= longest_wait) {
      signals.set(halves[i], unpaired_[i]->degrees);
    }
  }
  if (signals.has(Signal::latitude) && signals.has(Signal::longitude)) unpaired_ = {};
  signals.drop_false_position();
}

std::unique_ptr<Parser> make_candump_parser(const FormatOptions& options) {
  return std::make_unique<CanParser>(options);
}

}  // namespace waybill::formats
