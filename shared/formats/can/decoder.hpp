#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "shared/formats/can/mapping.hpp"
#include "shared/formats/formats.hpp"

namespace waybill::formats::can {

/// One number out of a frame.
struct Value {
  const Binding* binding = nullptr;
  /// The same for all values of one signal: its place in the catalogue, or a number past that.
  std::size_t channel = 0;
  std::uint32_t rank = 0;
  std::int64_t raw = 0;
  /// Finite, and in the catalogue's unit if the signal is in it.
  double number = 0;
  /// The signal is in the catalogue, and the value lies outside the range that the DBC states.
  bool out_of_range = false;
};

/// Turns frames into values, by DBC files, a mapping, and the built-in J1939 and OBD-II signals.
/// It allocates nothing per frame.
class Decoder {
 public:
  /// With DBC files and no mapping, it gives every field. Logs the files' warnings, and throws
  /// ConfigError.
  explicit Decoder(const FormatOptions& options);
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

  /// Best first, and one per channel. They are valid until the next call.
  std::span<const Value> decode(const Frame& frame);

  std::size_t channels() const { return last_frame_.size(); }
  /// Filters that pass every frame that can give a value.
  const std::vector<Filter>& filters() const { return filters_; }

 private:
  struct Output {
    std::size_t channel = 0;
    bool valid = true;   ///< What its validity field last said.
    bool plain = false;  ///< The field's number is the value, with nothing to check or convert.
    Binding binding;
  };
  /// What to do with the frames of one id or PGN.
  struct Route {
    std::vector<Output*> validates;
    std::vector<const Output*> outputs;
  };

  void add_routes();
  Route& route_for(const Message& message);
  void follow(const Route& route, const Frame& frame);
  static void validate(Output& output, const Frame& frame);
  /// Applies the binding's rules to a value, and says whether it stands.
  static bool refine(const Output& output, const Frame& frame, Value& value);
  void add_obd_reply(const Frame& frame);
  /// Keeps `values_[count_]`, unless the frame has given its channel a value already.
  void keep_value();

  std::vector<Message> messages_;
  std::vector<Output> outputs_;
  std::vector<Binding> obd_bindings_;  ///< Empty unless the built-in signals are read.
  std::unordered_map<std::uint32_t, Route> routes_;
  std::vector<const Route*> standard_routes_;  ///< By id, which is quicker than a hash.
  std::vector<Filter> filters_;

  std::vector<Value> values_;  ///< Room for every channel and one more.
  std::size_t count_ = 0;
  std::uint64_t frames_ = 0;
  std::vector<std::uint64_t> last_frame_;  ///< By channel, the last frame that gave it a value.
};

}  // namespace waybill::formats::can
