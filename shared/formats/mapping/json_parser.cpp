#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <cstring>

#include "shared/formats/mapping/json_paths.hpp"
#include "shared/formats/mapping/json_splitter.hpp"
#include "shared/formats/mapping/parsers.hpp"
#include "shared/formats/mapping/reading_builder.hpp"
#include "shared/formats/reject_list.hpp"
#include "shared/model/text.hpp"

namespace waybill::formats {
namespace {

namespace dom = simdjson::dom;

/// The library's buffers are several times the largest record. Past this they are not kept.
constexpr std::size_t max_kept_capacity = std::size_t{1} << 20;

/// Inlined, as copying a result that was written field by field stalls the processor.
[[gnu::always_inline]] inline Value value_of(dom::element element) {
  using Kind = Value::Kind;
  switch (element.type()) {
    case dom::element_type::STRING: {
      const std::string_view text = element.get_string().value_unsafe();
      const bool padded = !text.empty() && (text.front() <= ' ' || text.back() <= ' ');
      return Value::of_text(padded ? trim(text) : text);
    }
    case dom::element_type::INT64: {
      const std::int64_t integer = element.get_int64().value_unsafe();
      return {Kind::integer, static_cast<double>(integer), integer};
    }
    case dom::element_type::UINT64:
    case dom::element_type::DOUBLE:
      return {Kind::number, element.get_double().value_unsafe()};
    case dom::element_type::BOOL:
      return {Kind::boolean, element.get_bool().value_unsafe() ? 1.0 : 0.0};
    case dom::element_type::ARRAY:
      return {element.get_array().value_unsafe().size() == 0 ? Kind::blank : Kind::container};
    case dom::element_type::OBJECT:
      return {element.get_object().value_unsafe().size() == 0 ? Kind::blank : Kind::container};
    default:
      return {Kind::blank};
  }
}

/// Finds the values of some paths in a JSON value.
class PathFinder {
 public:
  void add(const Mapping::Path& path, std::size_t slot) {
    std::string_view text = path.text;
    if (text.starts_with("$.")) text.remove_prefix(2);
    if (const auto error = add_path(root_, text, slot)) path.origin.fail(error->message);
    slots_.push_back(slot);
    elements_.resize(slot + 1);
  }

  void find(dom::element element, std::span<Value> values) {
    values_ = values;
    for (const std::size_t slot : slots_) values[slot] = {};
    visit(root_, element);
  }

  /// Precondition: the last `find` gave that slot a value.
  dom::element element(std::size_t slot) const { return elements_[slot]; }

 private:
  [[gnu::always_inline]] void visit(PathNode& node, dom::element element) {
    for (const std::size_t slot : node.slots) {
      values_[slot] = value_of(element);
      elements_[slot] = element;
    }
    if (dom::object object; !node.fields.empty() && element.get(object) == simdjson::SUCCESS) {
      visit_fields(node, object);
    }
    if (dom::array array; !node.elements.empty() && element.get(array) == simdjson::SUCCESS) {
      for (PathNode& child : node.elements) visit_element(child, array);
    }
  }

  void visit_fields(PathNode& node, dom::object object) {
    bool has_other_case = false;
    std::size_t* likely = &node.likely_first;
    for (const auto [key, value] : object) {
      if (node.fields[*likely].key != key) {
        const auto alike = fields_like(node, key);
        const auto exact = std::ranges::find(alike, key, &PathNode::key);
        if (exact == alike.end()) {
          has_other_case |= !alike.empty();
          continue;
        }
        *likely = static_cast<std::size_t>(&*exact - node.fields.data());
      }
      PathNode& field = node.fields[*likely];
      likely = &field.likely_next;
      visit(field, value);
    }
    if (has_other_case) visit_other_case(node, object);
  }

  /// Keys in another letter case count only for paths that no key matches exactly.
  void visit_other_case(PathNode& node, dom::object object) {
    for (const auto [key, value] : object) {
      const auto alike = fields_like(node, key);
      if (std::ranges::find(alike, key, &PathNode::key) != alike.end()) continue;
      for (PathNode& field : alike) {
        if (!is_filled(field)) visit(field, value);
      }
    }
  }

  bool is_filled(const PathNode& node) const {
    const auto filled = [this](const PathNode& child) { return is_filled(child); };
    return (!node.slots.empty() && values_[node.slots.front()].kind != Value::Kind::absent) ||
           std::ranges::any_of(node.fields, filled) || std::ranges::any_of(node.elements, filled);
  }

  void visit_element(PathNode& node, dom::array array) {
    std::size_t index = 0;
    for (const dom::element element : array) {
      dom::element key;
      const bool chosen =
          node.index ? *node.index == index++
                     : element.at_key_case_insensitive(node.key).get(key) == simdjson::SUCCESS &&
                           node.wanted->matches(value_of(key));
      if (chosen) return visit(node, element);
    }
  }

  PathNode root_;
  std::vector<std::size_t> slots_;
  std::vector<dom::element> elements_;
  std::span<Value> values_;
};

std::string explain(simdjson::error_code error, std::string_view bytes) {
  if (!bytes.starts_with('{')) return "not a JSON object: " + quoted(bytes, 200);
  const char* why = error == simdjson::UTF8_ERROR     ? "it is not UTF-8"
                    : error == simdjson::NUMBER_ERROR ? "a number is malformed"
                    : error == simdjson::STRING_ERROR ? "a string has a bad escape"
                    : error == simdjson::MEMALLOC     ? "it is too large for this machine"
                    : !bytes.ends_with('}')
                        ? "it is cut short"
                        : "a comma, quote or bracket is out of place, or a word has no quotes";
  return fmt::format("not valid JSON ({}): {}", why, quoted(bytes));
}

class JsonParser final : public Parser {
 public:
  explicit JsonParser(const Config& file) : builder_(read_mapping(file, Mapping::Syntax::json)) {
    reset_library();
    const Mapping& mapping = builder_.mapping();
    for (std::size_t slot = 0; slot < mapping.paths.size(); ++slot) {
      const auto in = [&](const Lookup& lookup) {
        return std::ranges::count(lookup.slots, slot) > 0;
      };
      const bool from_root = mapping.records.empty() || in(mapping.records) || in(mapping.error) ||
                             mapping.paths[slot].text.starts_with("$.");
      (from_root ? in_document_ : in_record_).add(mapping.paths[slot], slot);
    }
  }

  void parse(std::string_view payload, const Context& context, Parsed& out) override {
    RejectList rejects(context, out);
    if (rejects.refuse_wide_text(payload)) return;
    builder_.begin(context, out, DecimalMark::likely_point);
    Place place{.payload = payload, .line = context.lines_skipped + 1};
    for (std::size_t at = skip_to_record(payload, 0); at < payload.size();) {
      place.offset = at;
      ++place.element;
      const bool had_left_out = !out.first_left_out.empty();
      at = skip_to_record(payload, read_document(place, rejects));
      if (!had_left_out && !out.first_left_out.empty())
        out.first_left_out.insert(0, place.name() + ": ");
    }
    if (json_.capacity() > max_kept_capacity) reset_library();
  }

  void finish(const Context& /*context*/, Parsed& out) override { builder_.finish(out); }

  std::size_t whole_records(std::string_view bytes) override { return whole_json_records(bytes); }

 private:
  /// Where a document starts. Lines are counted only when a message needs them.
  struct Place {
    std::string_view payload;
    std::uint64_t line;
    std::size_t offset = 0;
    std::size_t element = 0;
    std::size_t counted = 0;

    std::string name() {
      line += std::count(payload.begin() + counted, payload.begin() + offset, '\n');
      counted = offset;
      return payload.starts_with('[') ? fmt::format("line {}, element {}", line, element)
                                      : fmt::format("line {}", line);
    }
  };

  void reset_library() {
    json_ = dom::parser();
    if (json_.allocate(4'096, max_json_depth + 1) != simdjson::SUCCESS) throw std::bad_alloc();
  }

  simdjson::error_code load(const Place& place, std::size_t end, dom::element& document) {
    const bool needs_padding = place.payload.size() - end < simdjson::SIMDJSON_PADDING;
    return json_.parse(place.payload.data() + place.offset, end - place.offset, needs_padding)
        .get(document);
  }

  /// Returns where the document ends.
  std::size_t read_document(Place& place, RejectList& rejects) {
    dom::element document;
    std::size_t end = guess_record_end(place.payload, place.offset);
    const auto bytes = [&] { return place.payload.substr(place.offset, end - place.offset); };
    if (end == 0 || load(place, end, document) != simdjson::SUCCESS) {
      const RecordEnd found = find_record_end(place.payload, place.offset);
      end = found.end;
      const bool is_object = place.payload[place.offset] == '{';
      auto error = simdjson::INCORRECT_TYPE;
      if (is_object && !found.too_deep) {
        error = load(place, end, document);
        if (error != simdjson::SUCCESS)
          error = json_.parse(quote_wild_numbers(bytes())).get(document);
      }
      if (error != simdjson::SUCCESS) {
        rejects.add(
            found.too_deep ? "the JSON is nested over 64 deep" : explain(error, trim(bytes())),
            place.name(), bytes());
        return end;
      }
    }

    in_document_.find(document, builder_.values());
    const auto error = builder_.mapping().records.empty()
                           ? builder_.add_record(bytes())
                           : read_records(document, bytes(), place, rejects);
    if (error) rejects.add(error->message, place.name(), bytes());
    return end;
  }

  /// Reads the records under the mapping's path. An error rejects the whole document.
  std::optional<Error> read_records(dom::element document, std::string_view bytes, Place& place,
                                    RejectList& rejects) {
    const Lookup& path = builder_.mapping().records;
    const Value& value = path.in(builder_.values());
    if (value.kind != Value::Kind::container) {
      if (auto reported = builder_.reported_error()) return reported;
      if (value.kind == Value::Kind::blank) return std::nullopt;
      return Error{fmt::format("no records at {} in {}", path.name, quoted(bytes, 200))};
    }
    const dom::element records = in_document_.element(&value - builder_.values().data());
    const auto read = [&](dom::element record) {
      in_record_.find(record, builder_.values());
      return builder_.add_record({});
    };
    if (!records.is_array()) return read(records);

    std::optional<std::pair<std::string, std::string>> wrapping;
    std::optional<Error> overflow;
    std::size_t number = 0;
    for (const dom::element record : dom::array(records)) {
      ++number;
      const std::optional<Error> error = read(record);
      if (!error || overflow) continue;
      if (rejects.full()) {
        overflow = error;
        continue;
      }
      if (!wrapping) wrapping = text_around(document, records);
      rejects.add(error->message, fmt::format("{}, record {}", place.name(), number),
                  wrapping->first + simdjson::minify(record) + wrapping->second);
    }
    return overflow;
  }

  /// The document before and after an array's elements, with which one can be parsed again alone.
  static std::pair<std::string, std::string> text_around(dom::element document,
                                                         dom::element array) {
    const std::string whole = simdjson::minify(document);
    const std::string part = simdjson::minify(array);
    const void* found = ::memmem(whole.data(), whole.size(), part.data(), part.size());
    const auto at = static_cast<std::size_t>(static_cast<const char*>(found) - whole.data());
    return {whole.substr(0, at + 1), whole.substr(at + part.size() - 1)};
  }

  ReadingBuilder builder_;
  PathFinder in_document_;
  PathFinder in_record_;
  dom::parser json_;
};

}  // namespace

std::unique_ptr<Parser> make_json_parser(const Config& mapping) {
  return std::make_unique<JsonParser>(mapping);
}

}  // namespace waybill::formats
