#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "shared/runtime/files.hpp"

namespace waybill::cloud {

/// A child's output. When the file reaches its limit it replaces `<file>.1` and starts again.
class ChildLog {
 public:
  explicit ChildLog(std::filesystem::path file, std::uint64_t limit_bytes = std::uint64_t{8} << 20);

  /// Never throws: a full disk must not stop the supervisor.
  void append(std::string_view bytes);
  /// The last lines that were appended, for an error message.
  std::string_view last_words() const;
  const std::filesystem::path& file() const { return file_; }

 private:
  void open();

  std::filesystem::path file_;
  std::uint64_t limit_bytes_;
  std::uint64_t size_ = 0;
  Descriptor output_;
  std::string tail_;
};

}  // namespace waybill::cloud
