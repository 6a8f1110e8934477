#include "edge/sources/file.hpp"

#include <system_error>

#include "edge/sources/file_reader.hpp"
#include "shared/runtime/log.hpp"

namespace waybill::edge {
namespace {

using namespace std::chrono_literals;

constexpr Duration follow_period = 200ms;
constexpr Duration retry_unreadable = 1s;
constexpr Duration retry_unusable = 1min;

/// Reads one piece at a time, and the next only once that is on disk.
class FileSource final : public Source {
 public:
  FileSource(std::filesystem::path path, bool follow, EventLoop& loop, Intake& intake)
      : path_(std::move(path)), follow_(follow), intake_(intake), timer_(loop) {
    intake_.set_caught_up(false);
    step_after(0ms);
  }

 private:
  using Version = std::pair<std::filesystem::file_time_type, std::uintmax_t>;

  void step_after(Duration wait) {
    timer_.after(wait, [this] {
      try {
        step();
        intake_.set_problem({});
      } catch (const std::system_error& error) {
        fail(error, retry_unreadable);
      } catch (const std::runtime_error& error) {
        fail(error, retry_unusable);
      }
    });
  }

  void fail(const std::exception& error, Duration retry) {
    reader_.reset();
    intake_.set_problem(error.what());
    intake_.set_caught_up(true);
    step_after(retry);
  }

  void open() {
    const std::string bookmark = intake_.bookmark();
    // What was written to the old file while the agent was down comes first.
    if (const auto rotated =
            is_log() && is_first_open_ ? FileReader::find_rotated(path_, bookmark) : std::nullopt) {
      reader_.emplace(*rotated, intake_.parser(), bookmark);
    }
    if (!reader_ || !reader_->resumed()) reader_.emplace(path_, intake_.parser(), bookmark);
    is_first_open_ = false;
  }

  /// Whether it is followed as it grows, and not as one message gives way to the next.
  bool is_log() const { return follow_ && !intake_.parser().needs_whole_file(); }

  /// Whether the file has changed since it was read, and has then been left alone for a moment.
  bool has_new_message() {
    const Version now{std::filesystem::last_write_time(path_), std::filesystem::file_size(path_)};
    const bool is_still = std::exchange(seen_, now) == now;
    intake_.set_caught_up(is_still);
    return is_still && now.second > 0 && read_ != now;
  }

  void step() {
    if (follow_ && !is_log() && !has_new_message()) return step_after(follow_period);
    if (reader_ && reader_->was_rewritten()) {
      log::info("{} was truncated or rewritten, and is read anew", path_.string());
      reader_.reset();
    }
    if (!reader_) open();
    const bool grows = is_log() && !reader_->was_replaced(path_);
    const auto piece = reader_->next(grows ? FileReader::End::growing : FileReader::End::final);
    intake_.set_caught_up(!piece);
    if (!piece) return step_after(follow_period);
    intake_.take(
        Payload{.bytes = piece->bytes,
                .origin = Origin::file,
                .lines_skipped = piece->lines_skipped,
                .last = piece->last,
                .bookmark = reader_->bookmark(),
                .done = [this, last = piece->last, alive = std::weak_ptr(alive_)](const Outcome&) {
                  if (!alive.expired()) stored(last);
                }});
  }

  void stored(bool last) {
    if (last) reader_.reset();
    read_ = seen_;
    if (!last || follow_) return step_after(0ms);
    log::info("{} has been read to its end", path_.string());
    intake_.set_caught_up(true);
  }

  const std::filesystem::path path_;
  const bool follow_;
  Intake& intake_;
  Timer timer_;
  std::optional<FileReader> reader_;
  std::optional<Version> seen_;
  std::optional<Version> read_;
  bool is_first_open_ = true;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

}  // namespace

SourceStarter configure_file(const Config& table, const SourceSettings& source) {
  const std::filesystem::path path = table["file"].path();
  const bool follow = table["follow"].flag_or(false);
  // Not an error: a file may be yet to come, or have been removed once it was read.
  if (std::error_code ignored; !std::filesystem::exists(path, ignored)) {
    log::warn("source {}: there is no file {} yet", source.name, path.string());
  }
  return [path, follow](Host& host, Intake& intake) -> std::unique_ptr<Source> {
    return std::make_unique<FileSource>(path, follow, host.loop, intake);
  };
}

}  // namespace waybill::edge
