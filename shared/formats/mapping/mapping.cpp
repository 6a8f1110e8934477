#include "shared/formats/mapping/mapping.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "shared/model/text.hpp"

namespace waybill::formats {
namespace {

std::vector<Literal> read_literals(const Config& list) {
  std::vector<Literal> literals;
  for (std::string& text : list.texts()) literals.emplace_back(std::move(text));
  return literals;
}

Signal read_signal_name(const Config& entry) {
  if (const auto signal = find_signal(entry.key())) return *signal;
  std::vector<std::string_view> names;
  names.reserve(catalogue.size());
  for (const SignalInfo& about : catalogue) names.push_back(about.name);
  entry.fail(fmt::format("not a signal of the catalogue{}: use one of {}, or put it under [extra]",
                         did_you_mean(entry.key(), names), fmt::join(names, ", ")));
}

/// Names the remedy for the slips that a first mapping is likely to have.
void check_placing(const Config& file) {
  for (const auto& [column, key] : {std::pair{"vehicle_id", "vehicle"}, {"measured_at", "time"}}) {
    for (const Config& slip : {file[column], file["signals"][column], file["signals"][key]}) {
      if (slip) slip.fail(fmt::format(R"(write it as {} = "...", above [signals])", key));
    }
  }
  for (const SignalInfo& about : catalogue) {
    if (const Config slip = file[about.name]) slip.fail("belongs below a line [signals]");
  }
}

class MappingReader {
 public:
  Mapping read(const Config& file, Mapping::Syntax syntax) {
    syntax_ = syntax;
    check_placing(file);
    mapping_.vehicle = lookup(file["vehicle"]);
    read_record_time(file["time"]);
    for (const Config& entry : file["signals"].members()) read_rule(entry, read_signal_name(entry));
    const std::vector<Config> extras = file["extra"].members();
    if (extras.size() > max_extras) file["extra"].fail("has over 1,024 signals");
    for (const Config& entry : extras) read_rule(entry, std::nullopt);
    mapping_.reject = read_conditions(file["reject"], "");
    read_layout(file);
    file.reject_unknown_keys();
    check_whole(file);
    return std::move(mapping_);
  }

 private:
  /// One path or a list of them. Those that do not start at the root go below `under`.
  Lookup lookup(const Config& paths, const std::string& under = "") {
    Lookup found;
    for (const Config& item : paths.items()) add_path(found, item.text(), item, under);
    return found;
  }

  void add_path(Lookup& to, std::string path, const Config& origin, const std::string& under) {
    if (trim(path).empty()) origin.fail("is empty: name a field or a column");
    if (!under.empty() && !path.starts_with("$.")) path = under + '.' + path;
    to.name += (to.empty() ? "" : " or ") + quoted(path, 200);
    auto& paths = mapping_.paths;
    to.slots.push_back(std::ranges::find(paths, path, &Mapping::Path::text) - paths.begin());
    if (to.slots.back() == paths.size()) paths.push_back({std::move(path), origin});
  }

  /// A table of paths and the values to look for at them.
  std::vector<std::pair<Lookup, Literal>> read_conditions(const Config& table,
                                                          const std::string& under) {
    std::vector<std::pair<Lookup, Literal>> conditions;
    for (const Config& condition : table.members()) {
      Lookup field;
      add_path(field, condition.key(), condition, under);
      conditions.emplace_back(std::move(field), Literal(condition.text()));
    }
    return conditions;
  }

  /// An entry is a table with `from`, or just the value of `from`.
  Lookup read_from(const Config& entry, const std::string& under) {
    Lookup from = lookup(entry.is_table() ? entry["from"] : entry, under);
    if (from.empty()) entry.fail(R"(needs from = "the field or column that holds it")");
    return from;
  }

  void read_record_time(const Config& entry) {
    if (!entry) return;
    mapping_.gateway_timed = entry.is_table() && entry["gateway_clock"].flag_or(false);
    if (!mapping_.gateway_timed) mapping_.time = read_time(entry, "");
  }

  /// A signal's own time is spelled as the record's is, unless it says otherwise.
  TimeRule read_time(const Config& entry, const std::string& under) {
    TimeRule time = mapping_.time.value_or(TimeRule());
    time.from = read_from(entry, under);
    time.date = {};
    if (!entry.is_table()) return time;
    time.date = lookup(entry["date"], under);
    if (const Config missing = entry["missing"]) time.missing = read_literals(missing);
    if (const Config format = entry["format"]) {
      if (const auto error = time.set_format(format.text())) format.fail(error->message);
    }
    if (const Config name = entry["zone"]) {
      const Result<TimeZone> zone = TimeZone::find(name.text());
      if (!zone) name.fail(zone.error().message);
      time.zone = *zone;
    }
    return time;
  }

  void read_rule(const Config& entry, std::optional<Signal> signal) {
    ValueRule rule;
    rule.signal = signal;
    rule.name = signal ? std::string(info(*signal).name) : entry.key();
    if (!is_name(rule.name))
      entry.fail("a signal's name has 1 to 200 bytes and no control character");
    if (signal) rule.target_unit = info(*signal).unit;
    const bool has_parts = entry.is_table() && syntax_ == Mapping::Syntax::json;
    const std::string under = has_parts ? entry["under"].text_or("") : "";
    rule.from = read_from(entry, under);
    if (entry.is_table()) {
      rule.where = read_conditions(entry["where"], under);
      if (const Config time = entry["time"]) rule.time = read_time(time, under);
      rule.missing = read_literals(entry["missing"]);
      for (const Config& pair : entry["values"].members()) {
        rule.replacements.emplace_back(Literal(pair.key()), pair.text());
      }
      if (!signal) rule.keep_text = entry["text"].flag_or(false);
      if (signal != Signal::ignition) read_measure(entry, under, rule);
    }
    mapping_.rules.push_back(std::move(rule));
  }

  void read_measure(const Config& entry, const std::string& under, ValueRule& rule) {
    const Config scale = entry["scale"];
    const Config offset = entry["offset"];
    if (scale || offset) rule.scaling = Conversion{scale.number_or(1), offset.number_or(0)};
    const Config unit = entry["unit"];
    rule.unit_from = lookup(entry["unit_from"], under);
    if (!rule.signal) {
      rule.target_unit = entry["to"].text_or("");
      if (rule.target_unit.empty() != (!unit && rule.unit_from.empty())) {
        entry.fail(
            "to convert an extra signal, give both its unit (or unit_from) and to; to keep "
            "it as it is, give neither");
      }
    }
    if (!unit) return;
    const Result<Conversion> conversion = find_conversion(unit.text(), rule.target_unit);
    if (!conversion) unit.fail(conversion.error().message);
    rule.fixed_unit = *conversion;
  }

  void read_layout(const Config& file) {
    if (const Config decimal = file["decimal"]) {
      if (decimal.text() != "." && decimal.text() != ",") decimal.fail(R"(must be "." or ",")");
      mapping_.decimal = decimal.text() == "." ? DecimalMark::point : DecimalMark::comma;
    }
    if (syntax_ == Mapping::Syntax::json) {
      mapping_.records = lookup(file["records"]);
      mapping_.error = lookup(file["error"]);
      return;
    }
    mapping_.columns = file["columns"].texts();
    if (const Config separator = file["separator"]) {
      const std::string text = separator.text();
      if (text.size() != 1 || text.find_first_of("\"\r\n") == 0) {
        separator.fail(R"(must be one character, such as ";" or "\t")");
      }
      mapping_.separator = text.front();
    }
  }

  void check_whole(const Config& file) const {
    const auto& rules = mapping_.rules;
    if (rules.empty()) file["signals"].fail(R"(map at least one, such as speed_kph = "speed")");
    const auto has_time = [](const ValueRule& rule) { return rule.time.has_value(); };
    if (!mapping_.time && !mapping_.gateway_timed && !std::ranges::all_of(rules, has_time)) {
      file["time"].fail(R"(is needed above [signals], such as time = "timestamp")");
    }
    const auto maps = [&](Signal signal) {
      return std::ranges::any_of(rules,
                                 [&](const ValueRule& rule) { return rule.signal == signal; });
    };
    if (maps(Signal::latitude) != maps(Signal::longitude)) {
      file["signals"].fail("a position needs both latitude and longitude");
    }
  }

  Mapping mapping_;
  Mapping::Syntax syntax_{};
};

}  // namespace

Mapping read_mapping(const Config& file, Mapping::Syntax syntax) {
  return MappingReader().read(file, syntax);
}

}  // namespace waybill::formats
