#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "shared/formats/parser.hpp"

namespace waybill::formats {

/// The rejects of one payload. Past a limit they are gathered into one, so that a payload of
/// nothing but bad records takes little more memory than its own bytes, and none of them is lost.
class RejectList {
 public:
  static constexpr std::size_t max_separate = 10'000;
  static constexpr std::size_t max_separate_bytes = std::size_t{16} << 20;

  /// `header` goes before the bytes of each reject. All three must outlive the list.
  RejectList(const Context& context, Parsed& out, std::string_view header = {})
      : context_(context), out_(out), header_(header) {}

  bool full() const { return count_ >= max_separate || bytes_ >= max_separate_bytes; }
  void add(std::string reason, std::string where, std::string_view bytes);

  /// Rejects a whole payload whose text is in an encoding other than UTF-8, if it says so.
  bool refuse_wide_text(std::string_view payload);

 private:
  const Context& context_;
  Parsed& out_;
  std::string_view header_;
  std::size_t count_ = 0;
  std::size_t bytes_ = 0;
  std::optional<std::size_t> gathered_;  ///< The place of the reject that takes all the rest.
};

}  // namespace waybill::formats
