#include "shared/wire/transit.hpp"

#include <fmt/core.h>

#include <array>

#include "shared/model/text.hpp"
#include "shared/model/transit_fields.hpp"
#include "shared/wire/flat.hpp"
#include "shared/wire/transit_numbers.hpp"
#include "transit_generated.h"

// Tables are written and read by the positions of their fields, which transit.fbs shares with
// transit_fields.hpp.
namespace waybill::wire {
namespace {

using flatbuffers::Table;
using flatbuffers::voffset_t;
using Offset = flatbuffers::Offset<void>;

constexpr std::uint16_t transit_version = 1;
constexpr std::size_t usual_message_bytes = std::size_t{2} << 20;
/// What each table takes at the least: its place in a vector, and its link to its vtable.
constexpr std::size_t min_table_bytes = 8;
constexpr voffset_t first_slot = 4;

template <class Record>
constexpr bool is_stamped = requires(Record record) { record.stamp; };
template <class Record>
constexpr std::size_t field_count = std::tuple_size_v<decltype(transit::fields<Record>)>;

template <class Record>
constexpr bool ends_at(voffset_t last_slot) {
  return first_slot + 2 * (is_stamped<Record> + field_count<Record> - 1) == last_slot;
}
static_assert(ends_at<Delay>(fb::Delay::VT_CANCELLED) && ends_at<Arrival>(fb::Arrival::VT_WAIT_S) &&
                  ends_at<LineStatus>(fb::LineStatus::VT_REASON) &&
                  ends_at<Stop>(fb::Stop::VT_PLACE) &&
                  ends_at<ServiceAlert>(fb::ServiceAlert::VT_SUBJECTS) &&
                  ends_at<ServiceAlert::Period>(fb::AlertPeriod::VT_END_MS) &&
                  ends_at<ServiceAlert::Subject>(fb::AlertSubject::VT_STOP_ID) &&
                  ends_at<Snapshot>(fb::Snapshot::VT_ENTITIES),
              "transit.fbs must list the fields of transit_fields.hpp");

/// Calls `visit(slot, member)` for each field of a record's table.
template <class Record, class Visit>
void for_each_slot(Record& record, Visit visit) {
  voffset_t next = first_slot;
  const auto visit_next = [&](auto& member) {
    visit(next, member);
    next += 2;
  };
  if constexpr (is_stamped<Record>) visit_next(record.stamp.accepted_at);
  transit::for_each_field<std::remove_const_t<Record>>(
      [&](const auto& field) { visit_next(record.*field.member); });
}

class Encoder {
 public:
  explicit Encoder(std::string_view source) : source_(source) {}

  std::vector<std::string> encode(const Records& records) {
    std::size_t kind = 0;
    transit::for_each_list(records, [&](const auto& list) {
      for (const auto& record : list) {
        lists_[kind].push_back(put_table(record));
        if (builder_.GetSize() >= usual_message_bytes) finish_message();
      }
      ++kind;
    });
    if (builder_.GetSize() > 0) finish_message();
    return std::move(messages_);
  }

 private:
  /// What a table points to must be built before the table.
  template <class Record>
  Offset put_table(const Record& record) {
    std::array<Offset, field_count<Record> + 1> children;
    const auto child = [&](voffset_t slot) -> Offset& { return children[(slot - first_slot) / 2]; };
    for_each_slot(record,
                  [&](voffset_t slot, const auto& value) { child(slot) = put_child(value); });
    const flatbuffers::uoffset_t start = builder_.StartTable();
    for_each_slot(record, [&](voffset_t slot, const auto& value) {
      builder_.AddOffset(slot, child(slot));
      put_inline(slot, value);
    });
    return builder_.EndTable(start);
  }

  Offset put_child(const auto& /*scalar*/) { return 0; }
  Offset put_child(const std::string& text) { return put_text(builder_, text).Union(); }
  template <class Part>
  Offset put_child(const std::vector<Part>& parts) {
    return put_each(builder_, parts, [&](const Part& part) { return put_table(part); }).Union();
  }

  template <class Value>
  void put_inline(voffset_t slot, const Value& value) {
    if constexpr (requires { to_number(value); }) builder_.AddElement(slot, to_number(value));
  }
  void put_inline(voffset_t slot, bool flag) { builder_.AddElement<std::uint8_t>(slot, flag, 0); }
  void put_inline(voffset_t slot, Coordinates place) {
    const fb::Place fields(place.latitude_e7, place.longitude_e7);
    builder_.AddStruct(slot, &fields);
  }
  template <class Value>
  void put_inline(voffset_t slot, const std::optional<Value>& value) {
    if (value) put_inline(slot, *value);
  }

  void finish_message() {
    std::vector<Offset> vectors;
    for (std::vector<Offset>& list : lists_) {
      vectors.push_back(put_each(builder_, list, [](Offset table) { return table; }).Union());
      list.clear();
    }
    const auto source = builder_.CreateString(source_.data(), source_.size());
    fb::TransitBuilder root(builder_);
    root.add_version(transit_version);
    root.add_source(source);
    for (std::size_t kind = 0; kind < vectors.size(); ++kind) {
      builder_.AddOffset(static_cast<voffset_t>(fb::Transit::VT_DELAYS + 2 * kind), vectors[kind]);
    }
    fb::FinishTransitBuffer(builder_, root.Finish());
    messages_.emplace_back(view_of(builder_));
    builder_.Clear();
  }

  std::string_view source_;
  flatbuffers::FlatBufferBuilder builder_;
  std::array<std::vector<Offset>, (fb::Transit::VT_SNAPSHOTS - fb::Transit::VT_DELAYS) / 2 + 1>
      lists_;
  std::vector<std::string> messages_;
};

/// Reads a buffer that has passed the verifier.
class Decoder {
 public:
  explicit Decoder(std::size_t size) : copy_(size) {}

  bool failed() const { return failed_ || copy_.overdrawn(); }

  template <class Record>
  void get(const Table& table, voffset_t slot, std::vector<Record>& list) {
    const auto* tables =
        table.GetPointer<const flatbuffers::Vector<flatbuffers::Offset<Table>>*>(slot);
    if (!copy_.spend(std::uint64_t{min_table_bytes} * size_of(tables))) return;
    for (flatbuffers::uoffset_t i = 0; i < size_of(tables) && !failed(); ++i) {
      for_each_slot(list.emplace_back(),
                    [&](voffset_t at, auto& member) { get(*tables->Get(i), at, member); });
    }
  }

 private:
  template <class Value>
  void get(const Table& table, voffset_t slot, Value& value) {
    failed_ |=
        !table.CheckField(slot) || !from_number(table.GetField<std::int64_t>(slot, 0), value);
  }
  void get(const Table& table, voffset_t slot, bool& flag) {
    flag = table.GetField<std::uint8_t>(slot, 0) != 0;
  }
  void get(const Table& table, voffset_t slot, std::string& text) {
    text = copy_(table.GetPointer<const flatbuffers::String*>(slot));
  }
  void get(const Table& table, voffset_t slot, Coordinates& place) {
    fb::Place fields;
    std::memcpy(static_cast<void*>(&fields), table.GetAddressOf(slot), sizeof fields);
    place = {fields.latitude_e7(), fields.longitude_e7()};
  }
  template <class Value>
  void get(const Table& table, voffset_t slot, std::optional<Value>& value) {
    if (table.CheckField(slot)) get(table, slot, value.emplace());
  }

  Copier copy_;
  bool failed_ = false;
};

}  // namespace

std::vector<std::string> encode_transit(std::string_view source, const Records& records) {
  return Encoder(source).encode(records);
}

Result<Transit> decode_transit(std::string_view bytes) {
  const AlignedBytes aligned(bytes);
  const auto* root = aligned.root<fb::Transit>(fb::TransitIdentifier());
  if (root == nullptr) return Error{"not a Waybill transit record"};
  if (root->version() > transit_version) {
    return Error{fmt::format("the transit record is of version {}, and this release reads up to {}",
                             root->version(), transit_version)};
  }
  Transit message{.source = root->source()->str()};
  Decoder decoder(bytes.size());
  voffset_t slot = fb::Transit::VT_DELAYS;
  bool stamps_are_sound = true;
  transit::for_each_list(message.records, [&](auto& list) {
    // The generated class hides its base, whose fields can be asked for by number.
    decoder.get(reinterpret_cast<const Table&>(*root), slot, list);
    slot += 2;
    for (const auto& record : list) stamps_are_sound &= is_printable(record.stamp.accepted_at);
  });
  if (decoder.failed() || !stamps_are_sound || !is_name(message.source)) {
    return Error{"the transit record lacks a field that it needs, or has one out of range"};
  }
  if (auto error = transit::check_all(message.records)) return *error;
  return message;
}

}  // namespace waybill::wire
