#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace waybill::formats::can {

/// One statement of a DBC file, read token by token. A token that is not what was asked for sets
/// `failed` and gives an empty value, so that a reader checks once, at its end.
class Statement {
 public:
  Statement(std::string_view text, std::size_t line) : text_(text), rest_(text), line_(line) {}

  std::string_view word();  ///< Letters, digits and `_`.
  double number();
  std::int64_t integer();
  std::string string();  ///< In double quotes; given as UTF-8.
  void expect(char mark);
  /// Passes over `mark` if it comes next.
  bool accept(char mark);
  bool next_is(char mark);
  bool at_end();  ///< Also at a `;`.

  void fail() { failed_ = true; }
  bool failed() const { return failed_; }
  std::string_view text() const { return text_; }
  std::size_t line() const { return line_; }

 private:
  template <class Number>
  Number read_number();

  std::string_view text_;
  std::string_view rest_;
  std::size_t line_;
  bool failed_ = false;
};

/// The statements of a DBC file, less its comments. They point into `text`.
std::vector<Statement> split_statements(std::string_view text);

}  // namespace waybill::formats::can
