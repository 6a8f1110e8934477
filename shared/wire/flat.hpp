#pragma once

#include <flatbuffers/flatbuffers.h>

#include <cstring>
#include <memory>
#include <string>
#include <string_view>

// What every codec in this folder needs of FlatBuffers. Include it from .cpp files only.
namespace waybill::wire {

/// Bytes at an address fit for any FlatBuffer. The verifier does not check the address, and 32-bit
/// ARM faults on a wrong one.
class AlignedBytes {
 public:
  explicit AlignedBytes(std::size_t size) : words_(new std::uint64_t[size / 8 + 1]), size_(size) {}
  explicit AlignedBytes(std::string_view bytes) : AlignedBytes(bytes.size()) {
    bytes.copy(data(), size_);
  }

  char* data() { return reinterpret_cast<char*>(words_.get()); }
  std::size_t size() const { return size_; }

  /// The root table if the bytes are a sound `Table` with that identifier, else null.
  template <class Table>
  const Table* root(const char* identifier) const {
    if (size_ < 8 || size_ >= FLATBUFFERS_MAX_BUFFER_SIZE) return nullptr;
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(words_.get());
    // A table takes four bytes or more, unless offsets share it to multiply our work.
    flatbuffers::Verifier verifier(bytes, size_, 16,
                                   static_cast<flatbuffers::uoffset_t>(size_ / 4));
    return verifier.VerifyBuffer<Table>(identifier) ? flatbuffers::GetRoot<Table>(bytes) : nullptr;
  }

 private:
  std::unique_ptr<std::uint64_t[]> words_;
  std::size_t size_;
};

/// Copies strings and byte vectors out of a buffer. Offsets may point at one string many times, so
/// a small buffer could ask for any amount of memory: copies stop once they pass the allowance.
class Copier {
 public:
  explicit Copier(std::size_t allowance) : left_(allowance) {}

  /// An absent field is empty.
  template <class Byte>
  std::string operator()(const flatbuffers::Vector<Byte>* field) {
    if (field == nullptr || !spend(field->size())) return {};
    return {reinterpret_cast<const char*>(field->Data()), field->size()};
  }
  bool spend(std::uint64_t bytes) {
    overdrawn_ = overdrawn_ || bytes > left_;
    if (!overdrawn_) left_ -= bytes;
    return !overdrawn_;
  }
  bool overdrawn() const { return overdrawn_; }

 private:
  std::size_t left_;
  bool overdrawn_ = false;
};

/// An absent field is empty.
template <class Byte>
std::string_view view_of(const flatbuffers::Vector<Byte>* field) {
  if (field == nullptr) return {};
  return {reinterpret_cast<const char*>(field->Data()), field->size()};
}

inline std::string_view view_of(const flatbuffers::FlatBufferBuilder& finished) {
  return {reinterpret_cast<const char*>(finished.GetBufferPointer()), finished.GetSize()};
}

/// The number of elements. An absent vector has none.
template <class Element>
flatbuffers::uoffset_t size_of(const flatbuffers::Vector<Element>* field) {
  return field == nullptr ? 0 : field->size();
}

/// An element of a vector of structs, copied, since the verifier does not check its alignment.
template <class Struct>
Struct struct_at(const flatbuffers::Vector<const Struct*>& field, std::size_t index) {
  Struct copy;
  std::memcpy(static_cast<void*>(&copy), field.Data() + index * sizeof(Struct), sizeof(Struct));
  return copy;
}

/// Empty text is left out.
inline flatbuffers::Offset<flatbuffers::String> put_text(flatbuffers::FlatBufferBuilder& builder,
                                                         std::string_view text) {
  return text.empty() ? 0 : builder.CreateString(text.data(), text.size());
}

inline flatbuffers::Offset<flatbuffers::Vector<std::uint8_t>> put_bytes(
    flatbuffers::FlatBufferBuilder& builder, std::string_view bytes) {
  return builder.CreateVector(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
}

/// A vector of what `put` builds from each item. An empty one is left out.
template <class Items, class Put>
auto put_each(flatbuffers::FlatBufferBuilder& builder, const Items& items, Put put) {
  std::vector<decltype(put(*items.begin()))> offsets;
  offsets.reserve(items.size());
  for (const auto& item : items) offsets.push_back(put(item));
  return offsets.empty() ? 0 : builder.CreateVector(offsets);
}

}  // namespace waybill::wire
