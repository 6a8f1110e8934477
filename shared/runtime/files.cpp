#include "shared/runtime/files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

namespace waybill {
namespace {

[[noreturn]] void fail(const char* verb, const std::filesystem::path& file) {
  const int code = errno;
  throw std::system_error(code, std::generic_category(),
                          std::string("cannot ") + verb + " " + file.string());
}

void write_and_sync(const Descriptor& out, std::string_view bytes,
                    const std::filesystem::path& file) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(::write(out.get(), bytes.data(), bytes.size()));
    if (written < 0) fail("write", file);
    bytes.remove_prefix(written);
  }
  if (::fsync(out.get()) != 0) fail("write", file);
}

}  // namespace

Descriptor::~Descriptor() {
  if (fd_ >= 0) ::close(fd_);
}

Descriptor open_file(const std::filesystem::path& file, int flags, unsigned mode) {
  Descriptor opened(::open(file.c_str(), flags | O_CLOEXEC, mode));
  if (!opened) fail("open", file);
  return opened;
}

std::string read_file(const std::filesystem::path& file) {
  const Descriptor in = open_file(file, O_RDONLY);
  std::string bytes;
  std::array<char, 1 << 16> piece;
  while (const ssize_t size = TEMP_FAILURE_RETRY(::read(in.get(), piece.data(), piece.size()))) {
    if (size < 0) fail("read", file);
    bytes.append(piece.data(), size);
  }
  return bytes;
}

void write_file(const std::filesystem::path& file, std::string_view bytes, Access access) {
  const std::filesystem::path folder = std::filesystem::absolute(file).parent_path();
  const std::filesystem::path draft =
      folder / ("." + file.filename().string() + "." + std::to_string(::gettid()) + ".draft");
  ::unlink(draft.c_str());
  try {
    const unsigned mode = access == Access::owner_only ? 0600 : 0644;
    write_and_sync(open_file(draft, O_WRONLY | O_CREAT | O_EXCL, mode), bytes, file);
    if (::rename(draft.c_str(), file.c_str()) != 0) fail("replace", file);
  } catch (...) {
    ::unlink(draft.c_str());
    throw;
  }
  make_durable(folder);
}

void make_durable(const std::filesystem::path& path) {
  write_and_sync(open_file(path, O_RDONLY), {}, path);
}

std::filesystem::path program_path() {
  // After an upgrade the link names the old file, and the new one stands where that did.
  std::string path = std::filesystem::read_symlink("/proc/self/exe");
  constexpr std::string_view replaced = " (deleted)";
  if (path.ends_with(replaced)) path.resize(path.size() - replaced.size());
  return path;
}

std::filesystem::path share_folder() {
  return program_path().parent_path().parent_path() / "share" / "waybill";
}

}  // namespace waybill
