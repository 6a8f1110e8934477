#pragma once

#include "shared/formats/parser.hpp"

namespace waybill::formats {

/// How many line feeds the text has.
std::uint64_t count_lines(std::string_view text);

/// A format of lines, ended by LF, CRLF or CR. Empty lines and `#` comments are passed over, and a
/// line that cannot be read becomes a reject.
class LineParser : public Parser {
 public:
  void parse(std::string_view payload, const Context& context, Parsed& out) final;
  std::size_t whole_records(std::string_view bytes) final;

  /// Whether any line has been read, though perhaps it gave no record, as a sentence with no fix.
  bool understood_any() const { return understood_any_; }

 protected:
  /// `line` is not empty and has no space at either end.
  virtual std::optional<Error> parse_line(std::string_view line, const Context& context,
                                          Parsed& out) = 0;

  /// Appends a reading of the context's vehicle, with no signals yet.
  static Reading& add_reading(Time measured_at, const Context& context, Parsed& out);
  /// Counts an unusable value. `describe` is called for the first one only.
  template <class Describe>
  static void leave_out(Parsed& out, Describe describe) {
    if (out.values_left_out++ == 0) out.first_left_out = describe();
  }

 private:
  bool understood_any_ = false;
};

}  // namespace waybill::formats
