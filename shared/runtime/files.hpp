#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

// Everything here throws std::system_error, naming the file.
namespace waybill {

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_;
};

/// `open(2)`, closed on exec.
Descriptor open_file(const std::filesystem::path& file, int flags, unsigned mode = 0644);

std::string read_file(const std::filesystem::path& file);

enum class Access { everyone, owner_only };

/// Replaces the file whole or not at all, and returns once that would survive a power cut.
void write_file(const std::filesystem::path& file, std::string_view bytes,
                Access access = Access::everyone);

/// Returns once a file's bytes, or the names in a folder, would survive a power cut.
void make_durable(const std::filesystem::path& path);

/// This program's own file.
std::filesystem::path program_path();
/// `share/waybill` beside this program's `bin`, in a build folder and in an installation alike.
std::filesystem::path share_folder();

}  // namespace waybill
