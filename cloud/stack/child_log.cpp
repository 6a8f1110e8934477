#include "cloud/stack/child_log.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <system_error>

#include "shared/model/text.hpp"

namespace waybill::cloud {
namespace {

constexpr std::size_t tail_bytes = 1500;

}  // namespace

ChildLog::ChildLog(std::filesystem::path file, std::uint64_t limit_bytes)
    : file_(std::move(file)), limit_bytes_(limit_bytes) {
  open();
}

void ChildLog::open() {
  output_ = open_file(file_, O_WRONLY | O_CREAT | O_APPEND, 0600);
  size_ = std::filesystem::file_size(file_);
}

void ChildLog::append(std::string_view bytes) {
  tail_ += bytes;
  if (tail_.size() > tail_bytes) {
    const std::size_t excess = tail_.size() - tail_bytes;
    const std::size_t line_end = tail_.find('\n', excess);
    tail_.erase(0, line_end < tail_.size() - 1 ? line_end + 1 : excess);
  }
  if (size_ + bytes.size() > limit_bytes_) {
    std::error_code already_gone;
    std::filesystem::rename(file_, file_.string() + ".1", already_gone);
    try {
      open();
    } catch (const std::system_error&) {
      return;
    }
  }
  if (const ssize_t written = write(output_.get(), bytes.data(), bytes.size()); written > 0) {
    size_ += static_cast<std::uint64_t>(written);
  }
}

std::string_view ChildLog::last_words() const {
  return trim(tail_);
}

}  // namespace waybill::cloud
