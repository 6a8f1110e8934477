#include "edge/buffer/salvage.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "shared/runtime/files.hpp"

namespace waybill::edge {
namespace {

namespace fs = std::filesystem;

fs::path with_suffix(fs::path path, const char* suffix) {
  return path += suffix;
}

/// Runs `step`, and says whether it got through without meeting damage or a full disk.
bool survives(const std::function<void()>& step) {
  try {
    step();
    return true;
  } catch (const sqlite::Failure&) {
    return false;
  }
}

/// Puts the first page of an empty buffer, which is its header and schema, over a ruined one.
void graft_first_page(const fs::path& empty, const fs::path& damaged) {
  std::string page = read_file(empty).substr(0, Tables::page_bytes);
  // A page count of zero makes SQLite go by the file's size.
  page.replace(28, 4, 4, '\0');
  const Descriptor file = open_file(damaged, O_WRONLY);
  if (::pwrite(file.get(), page.data(), page.size(), 0) < 0) {
    throw std::system_error(errno, std::generic_category(), damaged.string());
  }
}

bool can_scan(Tables& tables, Position after) {
  return survives([&] { tables.scan(after, [](const Label&) { return false; }); });
}

/// A position past the damage that follows `bad`, and as near to it as a bisection finds.
std::optional<Position> skip_damage(Tables& tables, Position bad) {
  Position step = 1;
  while (!can_scan(tables, bad + step)) {
    if (step > Position{1} << 48) return std::nullopt;
    bad += step;
    step *= 2;
  }
  Position good = bad + step;
  while (good - bad > 1) {
    const Position middle = bad + (good - bad) / 2;
    (can_scan(tables, middle) ? good : bad) = middle;
  }
  return good;
}

void copy_parcels(Tables& from, Tables& to) {
  constexpr std::size_t labels_at_once = 256;
  std::optional<Position> after = 0;
  while (after) {
    std::vector<Label> labels;
    const bool sound = survives([&] {
      from.scan(*after, [&](const Label& label) {
        if (label.position > *after) {
          labels.push_back(label);
          after = label.position;
        }
        return labels.size() < labels_at_once;
      });
    });
    to.begin();
    for (const Label& label : labels) {
      // A label with no body still tells which records were lost, and when they were taken in.
      std::string body;
      survives([&] { body = from.unchecked_body(label); });
      to.put(label, body);
    }
    to.commit();
    if (!sound) {
      after = skip_damage(from, *after);
    } else if (labels.size() < labels_at_once) {
      after.reset();
    }
  }
}

void copy_tables(Tables& from, Tables& to) {
  survives([&] {
    for (const Run& run : from.runs()) to.put(run);
  });
  survives([&] {
    for (const auto& [key, value] : from.notes()) to.put_note(key, value);
  });
  if (!survives([&] { copy_parcels(from, to); })) to.roll_back();
}

/// Moves a database and its write-ahead log.
void move_database(const fs::path& from, const fs::path& to) {
  fs::remove(with_suffix(to, "-wal"));
  if (fs::exists(with_suffix(from, "-wal"))) {
    fs::rename(with_suffix(from, "-wal"), with_suffix(to, "-wal"));
  }
  fs::rename(from, to);
  ::fsync(open_file(fs::absolute(to).parent_path(), O_RDONLY).get());
}

}  // namespace

void salvage(const BufferOptions& options) {
  BufferOptions fresh = options;
  fresh.path += ".salvage";
  fs::remove(fresh.path);
  fs::remove(with_suffix(fresh.path, "-wal"));
  Tables(fresh).put_note(salvaged_note, "yes");

  const bool header_is_sound = survives([&] {
    Tables damaged(options, Tables::Mode::salvage);
    damaged.scan(Tables::end, [](const Label&) { return false; });
    damaged.runs();
    damaged.notes();
  });
  if (!header_is_sound) graft_first_page(fresh.path, options.path);
  {
    Tables to(fresh);
    survives([&] {
      Tables from(options, Tables::Mode::salvage);
      copy_tables(from, to);
    });
    to.put_note(salvaged_note, "yes");
  }
  move_database(options.path, with_suffix(options.path, ".damaged"));
  move_database(fresh.path, options.path);
}

void finish_salvage(const BufferOptions& options) {
  const fs::path fresh = with_suffix(options.path, ".salvage");
  if (!fs::exists(options.path) && fs::exists(fresh)) move_database(fresh, options.path);
}

}  // namespace waybill::edge
