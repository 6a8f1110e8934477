#include "shared/formats/can/mapping.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "shared/model/reading.hpp"
#include "shared/model/text.hpp"

namespace waybill::formats::can {
namespace {

std::string full_name(const Message& message, const Field& field) {
  return message.name + "." + field.name;
}

/// The raw values that the value table marks as no value. In a short field, which holds a state,
/// "not available" may well be one of the states.
std::vector<std::int64_t> marked_missing(const Field& field) {
  std::vector<std::int64_t> missing;
  for (const auto& [raw, label] : field.labels) {
    std::string words = lower_case(label);
    std::ranges::replace(words, '_', ' ');
    const bool says_so = words.ends_with("not available") || words == "notavailable";
    if (words == "sna" || words.ends_with(" sna") || (says_so && field.bits >= 8)) {
      missing.push_back(raw);
    }
  }
  return missing;
}

/// Every field that `Message.Signal` names, as messages can share a name.
std::vector<FieldRef> find_fields(const Config& key, const std::string& name,
                                  std::span<const Message> messages) {
  std::vector<FieldRef> exact;
  std::vector<FieldRef> alike;
  std::vector<std::string> known;
  for (const Message& message : messages) {
    for (const Field& field : message.fields) {
      const std::string& full = known.emplace_back(full_name(message, field));
      if (full == name) exact.push_back({&message, &field});
      if (equal_ignoring_case(full, name)) alike.push_back({&message, &field});
    }
  }
  if (!alike.empty()) return exact.empty() ? alike : exact;
  if (messages.empty()) key.fail("a mapping names the signals of a DBC file, and none is given");
  const auto in_message = std::ranges::find_if(known, [&](const std::string& full) {
    return equal_ignoring_case(full.substr(full.find('.') + 1), name);
  });
  const std::vector<std::string_view> names(known.begin(), known.end());
  key.fail(fmt::format("the DBC has no Message.Signal named {}{}", quoted(name),
                       in_message != known.end() ? " (did you mean " + quoted(*in_message) + "?)"
                                                 : did_you_mean(name, names)));
}

/// The raw values that `text` stands for: itself, in decimal or after `0x`, or those so labelled.
std::vector<std::int64_t> raw_values(const Config& key, const std::string& text,
                                     const Field& field) {
  const bool hexadecimal = lower_case(text).starts_with("0x");
  const char* end = text.data() + text.size();
  std::int64_t number = 0;
  const auto read =
      std::from_chars(text.data() + (hexadecimal ? 2 : 0), end, number, hexadecimal ? 16 : 10);
  if (read.ec == std::errc() && read.ptr == end) return {field.as_raw(number)};
  std::vector<std::int64_t> found;
  std::vector<std::string_view> labels;
  for (const auto& [raw, label] : field.labels) {
    if (equal_ignoring_case(label, text)) found.push_back(raw);
    labels.emplace_back(label);
  }
  if (found.empty()) {
    key.fail(fmt::format("{} is neither a whole number nor in the value table of {}{}",
                         quoted(text), field.name, did_you_mean(text, labels)));
  }
  return found;
}

void add_raw_values(const Config& list, const Field& field, std::vector<std::int64_t>& out) {
  for (const Config& item : list.items()) {
    std::ranges::copy(raw_values(item, item.text(), field), std::back_inserter(out));
  }
}

/// An entry is a name, or a table with the name under `from`.
Config name_in(const Config& entry) {
  return entry.is_table() ? entry["from"] : entry;
}

Validity read_validity(const Config& entry, const Message& own, std::span<const Message> messages) {
  std::string name = name_in(entry).text();
  if (name.find('.') == std::string::npos) name = own.name + "." + name;
  const std::vector<FieldRef> found = find_fields(entry, name, messages);
  const auto beside = std::ranges::find(found, &own, &FieldRef::message);
  Validity validity{.from = beside == found.end() ? found.front() : *beside};
  if (entry.is_table()) add_raw_values(entry["is"], *validity.from.field, validity.valid);
  return validity;
}

void read_options(const Config& entry, std::span<const Message> messages, Binding& binding) {
  const Field& field = *binding.from.field;
  binding.conversion = {entry["scale"].number_or(1), entry["offset"].number_or(0)};
  binding.interface = entry["interface"].text_or("");
  add_raw_values(entry["missing"], field, binding.missing);
  if (const Config valid = entry["valid"]) {
    binding.validity = read_validity(valid, *binding.from.message, messages);
  }
  if (const Config values = entry["values"]) {
    for (const Config& value : values.members()) {
      const std::optional<double> number = parse_number(value.text());
      for (const std::int64_t raw : raw_values(value, value.key(), field)) {
        binding.values[raw] = number ? *number : static_cast<double>(value.flag());
      }
    }
  }
}

/// Follows the entry's scale and offset with the change to the catalogue's unit.
void convert_unit(const Config& entry, Binding& binding) {
  const Field& field = *binding.from.field;
  const bool stated = entry.is_table() && entry["unit"];
  if (binding.signal == Signal::ignition || (!stated && !binding.values.empty())) return;
  const std::string unit = stated ? entry["unit"].text() : field.unit;
  const std::string_view wanted = info(*binding.signal).unit;
  const Result<Conversion> change = find_conversion(unit, wanted);
  if (unit.empty() || !change) {
    const std::string problem = unit.empty() ? "the DBC gives no unit" : change.error().message;
    entry.fail(stated ? problem
                      : fmt::format(R"({}; state it, as in {{ from = "{}", unit = "{}" }})",
                                    problem, full_name(*binding.from.message, field), wanted));
  }
  binding.conversion = {binding.conversion.scale * change->scale,
                        (*change)(binding.conversion.offset)};
}

/// Binds each choice for one signal. `pattern` says which signal that is.
void read_choices(const Config& choices, const Binding& pattern, Supplier supplier,
                  std::span<const Message> messages, std::vector<Binding>& out) {
  std::size_t choice = 0;
  for (const Config& entry : choices.items()) {
    for (const FieldRef from : find_fields(entry, name_in(entry).text(), messages)) {
      Binding& binding = out.emplace_back(pattern);
      binding.from = from;
      binding.rank = rank_of(supplier, choice++);
      binding.missing = marked_missing(*from.field);
      if (entry.is_table()) read_options(entry, messages, binding);
      if (binding.signal) convert_unit(entry, binding);
      binding.labelled = !binding.signal && binding.values.empty();
    }
  }
}

Signal signal_named(const Config& entry) {
  if (const std::optional<Signal> signal = find_signal(entry.key())) return *signal;
  std::vector<std::string_view> names(catalogue.size());
  std::ranges::transform(catalogue, names.begin(), &SignalInfo::name);
  entry.fail("the catalogue has no such signal" + did_you_mean(entry.key(), names) +
             "; other signals go under [extra]");
}

}  // namespace

Mapping read_mapping(const Config& file, std::span<Message> messages) {
  if (const Config j1939 = file["j1939"]) {
    for (Message& message : messages) message.j1939 = message.extended && j1939.flag();
  }
  Mapping mapping{.built_in = file["built_in"].flag_or(true)};
  const Config signals = file["signals"];
  const bool has_position = static_cast<bool>(signals["latitude"]);
  if (has_position != static_cast<bool>(signals["longitude"])) {
    signals.fail("a position needs both latitude and longitude");
  }
  const bool speed_is_gnss = file["gnss_speed"].flag_or(has_position);
  for (const Config& entry : signals.members()) {
    const Signal signal = signal_named(entry);
    const bool from_gnss = signal == Signal::speed_kph && speed_is_gnss;
    read_choices(entry, {.signal = signal}, from_gnss ? Supplier::gnss_module : Supplier::mapping,
                 messages, mapping.bindings);
  }
  const std::vector<Config> extras = file["extra"].members();
  if (extras.size() > max_extras) file["extra"].fail(fmt::format("over {} signals", max_extras));
  for (const Config& entry : extras) {
    if (!is_name(entry.key())) entry.fail("this cannot be the name of a signal");
    read_choices(entry, {.extra = entry.key()}, Supplier::mapping, messages, mapping.bindings);
  }
  file.reject_unknown_keys();
  if (mapping.bindings.empty()) file.fail("the mapping names no signal under [signals] or [extra]");
  return mapping;
}

std::vector<Binding> bind_every_field(std::span<const Message> messages) {
  std::vector<Binding> bindings;
  std::set<std::pair<std::uint32_t, bool>> ids;  // Of two files with one id, the first is used.
  for (const Message& message : messages) {
    if (!ids.emplace(message.id, message.extended).second) continue;
    for (const Field& field : message.fields) {
      std::string name = full_name(message, field);
      if (!is_name(name)) continue;
      bindings.push_back(
          {.from = {&message, &field}, .extra = std::move(name), .missing = marked_missing(field)});
    }
  }
  return bindings;
}

}  // namespace waybill::formats::can
