#include "cloud/lake/python.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <system_error>

#include "cloud/stack/process.hpp"
#include "shared/runtime/log.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::cloud {
namespace {

namespace fs = std::filesystem;

fs::path project_folder() {
  return share_folder() / "lake";
}

int run_to_end(std::vector<std::string> command, const fs::path& folder) {
  const pid_t child = spawn({.command = std::move(command), .folder = folder}, STDERR_FILENO);
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) throw std::system_error(errno, std::generic_category(), "waitpid");
  }
  return status;
}

}  // namespace

Descriptor hold_folder(const fs::path& folder) {
  fs::create_directories(folder);
  Descriptor lock = open_file(folder / "lock", O_RDWR | O_CREAT);
  if (flock(lock.get(), LOCK_EX | LOCK_NB) == 0) return lock;
  log::info("waiting for another build, which holds {}", folder.string());
  if (flock(lock.get(), LOCK_EX) == 0) return lock;
  throw std::system_error(errno, std::generic_category(), "cannot lock " + folder.string());
}

LakePython::LakePython(const fs::path& cache) {
  const std::string python = fs::canonical(find_program("python3", {}, "python3-venv"));
  const std::string requirements = project_folder() / "requirements.txt";
  folder_ = cache / ("python-" + sha256_hex(python + read_file(requirements)).substr(0, 12));

  const Descriptor lock = hold_folder(cache);
  if (fs::exists(folder_ / "ready")) return;
  log::info("setting up the lake's Python environment in {}", folder_.string());
  fs::remove_all(folder_);
  if (run_to_end({python, "-I", "-m", "venv", folder_}, cache) != 0) {
    throw std::runtime_error("cannot make a Python environment: install the package python3-venv");
  }
  const auto install =
      command({"-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-cache-dir",
               "--no-compile", "--no-deps", "--only-binary=:all:", "--requirement", requirements});
  if (run_to_end(install, cache) != 0) {
    throw std::runtime_error(
        "cannot install the lake's Python packages: the first build needs Python 3.11 or later, "
        "and PyPI or the mirror in PIP_INDEX_URL");
  }
  syncfs(lock.get());
  write_file(folder_ / "ready", "");
}

int LakePython::run(const std::string& job) const {
  // Unlike its arguments, a process's environment is hidden from other users.
  setenv("WAYBILL_LAKE_JOB", job.c_str(), 1);
  return run_to_end(command({"-m", "waybill_lake"}), project_folder());
}

std::vector<std::string> LakePython::command(std::vector<std::string> arguments) const {
  const std::string bytecode = folder_ / "bytecode";
  arguments.insert(arguments.begin(), {folder_ / "bin/python", "-E", "-X", "utf8", "-X",
                                       "pycache_prefix=" + bytecode});
  return arguments;
}

}  // namespace waybill::cloud
