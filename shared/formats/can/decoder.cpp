#include "shared/formats/can/decoder.hpp"

#include <algorithm>
#include <cmath>

#include "shared/formats/can/dbc.hpp"
#include "shared/formats/can/j1939.hpp"
#include "shared/formats/can/obd.hpp"
#include "shared/runtime/files.hpp"
#include "shared/runtime/log.hpp"

namespace waybill::formats::can {
namespace {

// Standard ids, extended ids and PGNs share one table.
constexpr std::uint32_t extended_key = 1U << 29;
constexpr std::uint32_t pgn_key = 1U << 30;

std::vector<Message> load_messages(const std::vector<std::filesystem::path>& files) {
  constexpr std::size_t warnings_shown = 20;
  std::vector<Message> messages;
  for (const std::filesystem::path& file : files) {
    Dbc dbc;
    try {
      dbc = parse_dbc(read_file(file));
    } catch (const std::system_error& error) {
      throw ConfigError(error.what());
    }
    if (dbc.messages.empty()) {
      throw ConfigError(file.string() +
                        ": no message (BO_) found; a DBC file, in UTF-8 or Latin-1, is needed");
    }
    for (std::size_t i = 0; i < std::min(dbc.warnings.size(), warnings_shown); ++i) {
      log::warn("{}:{}", file.string(), dbc.warnings[i]);
    }
    if (dbc.warnings.size() > warnings_shown) {
      log::warn("{}: {} more warnings", file.string(), dbc.warnings.size() - warnings_shown);
    }
    std::ranges::move(dbc.messages, std::back_inserter(messages));
  }
  return messages;
}

bool contains(const std::vector<std::int64_t>& values, std::int64_t value) {
  return std::ranges::find(values, value) != values.end();
}

bool is_on_interface(const Binding& binding, const Frame& frame) {
  return binding.interface.empty() || binding.interface == frame.interface;
}

bool is_reserved(FieldRef from, std::int64_t raw) {
  return from.message->j1939 && j1939::is_reserved(*from.field, raw);
}

bool is_plain(const Binding& binding) {
  return !binding.signal && !binding.validity && !binding.from.message->j1939 &&
         binding.interface.empty() && binding.missing.empty() && binding.values.empty() &&
         binding.conversion.scale == 1 && binding.conversion.offset == 0;
}

bool is_in_range(const Field& field, double number) {
  const double slack = std::abs(field.scaling.step());  // Ranges are often written rounded.
  return !field.range || (number > field.range->min - slack && number < field.range->max + slack);
}

}  // namespace

Decoder::Decoder(const FormatOptions& options) : messages_(load_messages(options.dbc)) {
  Mapping mapping =
      options.mapping.empty()
          ? Mapping{bind_every_field(messages_), options.dbc.empty() || options.sampled}
          : read_mapping(Config::load(options.mapping), messages_);
  if (mapping.built_in) {
    std::ranges::move(j1939::fms_bindings(), std::back_inserter(mapping.bindings));
    for (const obd::Pid& pid : obd::pids) obd_bindings_.push_back({.signal = pid.signal});
    filters_.assign(obd::reply_filters.begin(), obd::reply_filters.end());
  }
  std::map<std::string, std::size_t> extra_channels;
  for (Binding& binding : mapping.bindings) {
    const std::size_t unused = catalogue.size() + extra_channels.size();
    const std::size_t channel = binding.signal
                                    ? index_of(*binding.signal)
                                    : extra_channels.emplace(binding.extra, unused).first->second;
    const bool valid = !binding.validity;
    const bool plain = is_plain(binding);
    outputs_.push_back({channel, valid, plain, std::move(binding)});
  }
  last_frame_.resize(catalogue.size() + extra_channels.size());
  values_.resize(channels() + 1);
  standard_routes_.resize(max_standard_id + 1);
  add_routes();
}

void Decoder::add_routes() {
  for (Output& output : outputs_) {
    const Binding& binding = output.binding;
    std::vector<const Output*>& outputs = route_for(*binding.from.message).outputs;
    const auto rank = [](const Output* other) { return other->binding.rank; };
    outputs.insert(std::ranges::upper_bound(outputs, binding.rank, {}, rank), &output);
    if (binding.validity) route_for(*binding.validity->from.message).validates.push_back(&output);
  }
}

Decoder::Route& Decoder::route_for(const Message& message) {
  const std::uint32_t whole_id = message.extended ? max_extended_id : max_standard_id;
  const std::uint32_t mask = message.j1939 ? j1939::pgn_mask(message.id) : whole_id;
  const std::uint32_t kind = message.j1939 ? pgn_key : message.extended ? extended_key : 0;
  const auto [route, is_new] = routes_.try_emplace(kind | (message.id & mask));
  if (is_new) filters_.push_back({message.id & mask, mask, message.extended});
  if (!message.extended) standard_routes_[message.id] = &route->second;
  return route->second;
}

std::span<const Value> Decoder::decode(const Frame& frame) {
  count_ = 0;
  ++frames_;
  if (frame.extended) {
    for (const std::uint32_t key :
         {extended_key | frame.id, pgn_key | (frame.id & j1939::pgn_mask(frame.id))}) {
      if (const auto found = routes_.find(key); found != routes_.end())
        follow(found->second, frame);
    }
  } else if (const Route* route = standard_routes_[frame.id & max_standard_id]) {
    follow(*route, frame);
  }
  if (!obd_bindings_.empty() && obd::is_reply(frame)) add_obd_reply(frame);
  return {values_.data(), count_};
}

void Decoder::follow(const Route& route, const Frame& frame) {
  for (Output* output : route.validates) validate(*output, frame);

  // A J1939 DBC may describe one PGN once per sender. Then the frame's own sender is meant.
  const auto is_own = [&](const Output* output) {
    return !output->binding.signal && ((output->binding.from.message->id ^ frame.id) & 0xFF) == 0;
  };
  const bool has_own = frame.extended && std::ranges::any_of(route.outputs, is_own);

  for (const Output* output : route.outputs) {
    const auto [message, field] = output->binding.from;
    if (!message->holds(*field, frame)) continue;
    if (has_own && !output->binding.signal && !is_own(output)) continue;
    const std::int64_t raw = field->raw_in(frame);
    Value& value = values_[count_];
    value = {&output->binding, output->channel, output->binding.rank, raw, field->value_of(raw)};
    if ((output->plain || refine(*output, frame, value)) && std::isfinite(value.number))
      keep_value();
  }
}

void Decoder::validate(Output& output, const Frame& frame) {
  if (!is_on_interface(output.binding, frame)) return;
  const auto& [from, valid] = *output.binding.validity;
  if (from.message->holds(*from.field, frame)) {
    const std::int64_t raw = from.field->raw_in(frame);
    output.valid = !is_reserved(from, raw) && (valid.empty() ? raw != 0 : contains(valid, raw));
  } else if (!from.field->selector) {  // Else this is merely another page of the message.
    output.valid = false;
  }
}

bool Decoder::refine(const Output& output, const Frame& frame, Value& value) {
  const Binding& binding = output.binding;
  if (!output.valid || !is_on_interface(binding, frame) || is_reserved(binding.from, value.raw) ||
      contains(binding.missing, value.raw)) {
    return false;
  }
  if (binding.from.message->j1939) value.rank |= frame.id & 0xFF;
  if (!binding.values.empty()) {
    const auto listed = binding.values.find(value.raw);
    if (listed == binding.values.end()) return false;
    value.number = listed->second;
  } else if (binding.signal) {
    value.out_of_range = !is_in_range(*binding.from.field, value.number);
  }
  value.number = binding.conversion(value.number);
  return true;
}

void Decoder::add_obd_reply(const Frame& frame) {
  const Signals signals = obd::read_reply(frame);
  for (const Binding& binding : obd_bindings_) {
    if (const std::optional<double> number = signals.get(*binding.signal)) {
      values_[count_] = {.binding = &binding,
                         .channel = index_of(*binding.signal),
                         .rank = rank_of(Supplier::obd) | (frame.id & 0xFF),
                         .number = *number};
      keep_value();
    }
  }
}

void Decoder::keep_value() {
  if (std::exchange(last_frame_[values_[count_].channel], frames_) != frames_) ++count_;
}

}  // namespace waybill::formats::can
