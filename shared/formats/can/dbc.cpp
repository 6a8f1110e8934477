#include "shared/formats/can/dbc.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bitset>
#include <set>

#include "shared/formats/can/dbc_statements.hpp"
#include "shared/model/reading.hpp"
#include "shared/model/text.hpp"

namespace waybill::formats::can {
namespace {

constexpr std::int64_t extended_flag = 0x8000'0000;
constexpr std::int64_t max_frame_bits = max_frame_bytes * 8;

/// A message while its file is being read.
struct Draft {
  Message message;
  std::size_t line = 0;
  std::optional<std::size_t> multiplexer;  ///< The field marked `M`.
  std::optional<std::string> frame_format;
};

std::optional<std::size_t> find_field(const Message& message, std::string_view name) {
  const auto found = std::ranges::find(message.fields, name, &Field::name);
  if (found == message.fields.end()) return std::nullopt;
  return static_cast<std::size_t>(found - message.fields.begin());
}

class Reader {
 public:
  void read(Statement& in) {
    const std::string_view keyword = in.word();
    line_ = in.line();
    if (keyword == "BO_") {
      read_message(in);
    } else if (keyword == "SG_") {
      read_field(in);
    } else if (keyword == "VAL_") {
      read_labels(in);
    } else if (keyword == "SIG_VALTYPE_") {
      read_encoding(in);
    } else if (keyword == "SG_MUL_VAL_") {
      read_selection(in);
    } else if (keyword == "BA_" || keyword == "BA_DEF_" || keyword == "BA_DEF_DEF_") {
      read_attribute(keyword, in);
      return;
    } else {
      return;
    }
    if (in.failed()) warn("cannot read " + quoted(in.text()));
  }

  Dbc finish() && {
    for (auto& [field, name] : long_names_) {
      if (Field* renamed = field_of(field.first, field.second)) renamed->name = std::move(name);
    }
    std::set<std::string> names;
    for (auto& [id, draft] : drafts_) {
      Message& message = draft.message;
      line_ = draft.line;
      if (!names.insert(message.name).second) warn("two messages are named " + message.name);
      message.j1939 = message.extended &&
                      (j1939_ || draft.frame_format.value_or(default_frame_format_) == "J1939PG");
      settle_selectors(draft);
      check_fields(message);
      dbc_.messages.push_back(std::move(message));
    }
    return std::move(dbc_);
  }

 private:
  void warn(std::string_view what) { dbc_.warnings.push_back(fmt::format("{}: {}", line_, what)); }

  std::string read_name(Statement& in) {
    std::string name(in.word());
    if (!name.empty() && name.front() <= '9') warn("the name " + name + " starts with a digit");
    return name;
  }

  Draft* draft_of(std::int64_t id) {
    const auto found = drafts_.find(id > max_standard_id ? id | extended_flag : id);
    return found == drafts_.end() ? nullptr : &found->second;
  }

  Field* field_of(std::int64_t id, std::string_view name) {
    Draft* draft = draft_of(id);
    const auto index = draft != nullptr ? find_field(draft->message, name) : std::nullopt;
    return index ? &draft->message.fields[*index] : nullptr;
  }

  // BO_ 180 SPEED: 8 NODE
  void read_message(Statement& in) {
    current_ = nullptr;
    const std::int64_t id = in.integer();
    Message message{.name = read_name(in)};
    in.expect(':');
    message.size = static_cast<unsigned>(in.integer());
    if (message.name == "VECTOR__INDEPENDENT_SIG_MSG") return;  // Signals of no message.
    if (id < 0 || (id & ~extended_flag) > max_extended_id) in.fail();
    if (in.failed()) return;
    message.id = static_cast<std::uint32_t>(id & max_extended_id);
    message.extended = id > max_standard_id;
    if (const Draft* former = draft_of(id)) {
      warn(
          fmt::format("{} replaces {}, which has the same id", message.name, former->message.name));
    }
    current_ = &drafts_[message.extended ? id | extended_flag : id];
    *current_ = {.message = std::move(message), .line = line_};
  }

  // SG_ NAME m3 : 7|16@0+ (0.01,0) [0|250] "km/h" NODE
  void read_field(Statement& in) {
    if (current_ == nullptr) return;
    Field field{.name = read_name(in)};
    std::string_view role = in.next_is(':') ? "" : in.word();
    in.expect(':');
    read_layout(in, field);
    read_meaning(in, field);
    const bool is_multiplexer = role == "M" || role == "m";
    if (role.ends_with('M')) role.remove_suffix(1);
    if (role.size() > 1) {
      const std::optional<double> selection = parse_number(role.substr(1));
      if (!selection) return in.fail();
      field.selected_by = {{*selection, *selection}};
    }
    std::vector<Field>& fields = current_->message.fields;
    if (fields.size() == max_extras) in.fail();
    if (in.failed()) return;
    if (is_multiplexer) current_->multiplexer = fields.size();
    fields.push_back(std::move(field));
  }

  static void read_layout(Statement& in, Field& field) {
    const std::int64_t start = in.integer();
    in.expect('|');
    const std::int64_t bits = in.integer();
    in.expect('@');
    field.order = in.accept('0') ? ByteOrder::big : ByteOrder::little;
    if (field.order == ByteOrder::little) in.expect('1');
    if (!in.accept('+')) {
      in.expect('-');
      field.encoding = Encoding::signed_integer;
    }
    if (start < 0 || start >= max_frame_bits * 32 || bits < 1 || bits > 64) return in.fail();
    field.first_bit = static_cast<unsigned>(field.order == ByteOrder::big ? start ^ 7 : start);
    field.bits = static_cast<unsigned>(bits);
  }

  static void read_meaning(Statement& in, Field& field) {
    const auto read_pair = [&in](std::string_view marks) {
      in.expect(marks[0]);
      const double first = in.number();
      in.expect(marks[1]);
      const double second = in.number();
      in.expect(marks[2]);
      return std::pair(first, second);
    };
    const auto [factor, offset] = read_pair("(,)");
    field.scaling = Scaling(factor, offset);
    const auto [min, max] = read_pair("[|]");
    if (min < max) field.range = Range{min, max};
    field.unit = in.string();
  }

  // VAL_ 956 GEAR 0 "D" 1 "S" ;
  void read_labels(Statement& in) {
    Statement probe = in;
    probe.integer();
    if (probe.failed()) return;  // Of an environment variable.
    const std::int64_t id = in.integer();
    Field* field = field_of(id, in.word());
    while (field != nullptr && !in.at_end()) {
      const std::int64_t raw = field->as_raw(in.integer());
      std::string label = in.string();
      if (!in.failed() && label.size() <= max_extra_text_bytes) field->labels[raw] = label;
    }
  }

  // SIG_VALTYPE_ 180 NAME : 1;
  void read_encoding(Statement& in) {
    const std::int64_t id = in.integer();
    Field* field = field_of(id, in.word());
    in.accept(':');
    if (in.integer() == 0 || field == nullptr) return;
    if (field->bits != 32 && field->bits != 64) return in.fail();
    field->encoding = Encoding::ieee_float;
  }

  // SG_MUL_VAL_ 180 NAME MULTIPLEXER 1-1, 4-6;
  void read_selection(Statement& in) {
    const std::int64_t id = in.integer();
    Field* field = field_of(id, in.word());
    if (field == nullptr) return;
    const auto selector = find_field(draft_of(id)->message, in.word());
    std::vector<Range> ranges;
    do {
      const auto min = static_cast<double>(in.integer());
      in.expect('-');
      ranges.push_back({min, static_cast<double>(in.integer())});
    } while (in.accept(','));
    if (!selector || in.failed()) return in.fail();
    field->selector = selector;
    field->selected_by = std::move(ranges);
  }

  // BA_DEF_ BO_ "VFrameFormat" ENUM "StandardCAN","J1939PG";
  // BA_DEF_DEF_ "VFrameFormat" "J1939PG";
  // BA_ "VFrameFormat" BO_ 2364540158 3;
  void read_attribute(std::string_view keyword, Statement& in) {
    if (!in.next_is('"')) in.word();
    const std::string name = in.string();
    if (keyword == "BA_DEF_") {
      if (name != "VFrameFormat" || in.word() != "ENUM") return;
      do frame_formats_.push_back(in.string());
      while (in.accept(','));
    } else if (name == "ProtocolType") {
      j1939_ = equal_ignoring_case(in.string(), "J1939");
    } else if (keyword == "BA_DEF_DEF_") {
      if (name == "VFrameFormat") default_frame_format_ = in.string();
    } else {
      read_object_attribute(name, in);
    }
  }

  void read_object_attribute(std::string_view name, Statement& in) {
    in.word();
    const std::int64_t id = in.integer();
    Draft* draft = draft_of(id);
    if (draft == nullptr || in.failed()) return;
    if (name == "VFrameFormat") {
      const auto index = static_cast<std::size_t>(in.integer());
      if (index < frame_formats_.size()) draft->frame_format = frame_formats_[index];
    } else if (name == "SystemMessageLongSymbol") {
      draft->message.name = in.string();
    } else if (name == "SystemSignalLongSymbol") {
      const std::string short_name(in.word());
      long_names_[{id, short_name}] = in.string();
    }
  }

  /// A field whose multiplexer is missing, or depends on itself, is never present.
  void settle_selectors(Draft& draft) {
    std::vector<Field>& fields = draft.message.fields;
    for (Field& field : fields) {
      if (!field.selected_by.empty() && !field.selector) field.selector = draft.multiplexer;
    }
    for (Field& field : fields) {
      const Field* root = &field;
      for (int depth = 0; root->selector && depth < 16; ++depth) root = &fields[*root->selector];
      if (root->selected_by.empty()) continue;
      warn(fmt::format("{}.{} has no usable multiplexer", draft.message.name, field.name));
      field.first_bit = max_frame_bits;
    }
  }

  void check_fields(Message& message) {
    std::bitset<max_frame_bits> taken;
    std::set<std::string> names;
    for (Field& field : message.fields) {
      const std::string name = field.name;
      for (int copy = 2; !names.insert(field.name).second; ++copy) {
        field.name = fmt::format("{}_{}", name, copy);
      }
      const auto complain = [&](std::string_view what) {
        warn(fmt::format("{}.{} {}", message.name, name, what));
      };
      if (field.name != name) complain("is named twice; the later one is now " + field.name);
      const unsigned end = field.first_bit + field.bits;
      if (field.first_bit != max_frame_bits && end > message.size * 8) {
        complain("does not fit in its message");
      }
      if (field.selector || end > max_frame_bits) continue;
      bool overlaps = false;
      for (unsigned bit = field.first_bit; bit < end; ++bit) {
        const unsigned place = field.order == ByteOrder::big ? bit ^ 7 : bit;
        overlaps = overlaps || taken[place];
        taken[place] = true;
      }
      if (overlaps) complain("overlaps another signal");
    }
  }

  Dbc dbc_;
  std::map<std::int64_t, Draft> drafts_;  ///< By id, with the flag if extended.
  Draft* current_ = nullptr;
  std::size_t line_ = 0;
  bool j1939_ = false;
  std::vector<std::string> frame_formats_;
  std::string default_frame_format_;
  std::map<std::pair<std::int64_t, std::string>, std::string> long_names_;
};

}  // namespace

Dbc parse_dbc(std::string_view text) {
  Reader reader;
  for (Statement& statement : split_statements(text)) reader.read(statement);
  return std::move(reader).finish();
}

}  // namespace waybill::formats::can
