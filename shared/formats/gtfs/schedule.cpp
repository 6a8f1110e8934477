#include "shared/formats/gtfs/schedule.hpp"

#include <algorithm>
#include <protozero/varint.hpp>

namespace waybill::formats::gtfs {
namespace {

template <class Item>
const Item* find(const StringTable& ids, const std::deque<Item>& items, std::string_view id) {
  const auto number = ids.find(id);
  return number ? &items[*number] : nullptr;
}

}  // namespace

const Schedule::Line* Schedule::line(std::string_view id) const {
  return find(line_ids_, lines_, id);
}
const Schedule::Stop* Schedule::stop(std::string_view id) const {
  return find(stop_ids_, stops_, id);
}
const Schedule::Trip* Schedule::trip(std::string_view id) const {
  return find(trip_ids_, trips_, id);
}

const Schedule::Stop& Schedule::station_of(const Stop& stop) const {
  const Stop* station = &stop;
  // A boarding area is in a platform, which is in a station. The limit also ends a cycle.
  for (int level = 0; level < 2 && !station->parent_id.empty(); ++level) {
    if (const Stop* parent = this->stop(station->parent_id)) station = parent;
  }
  return *station;
}

Schedule::Line& Schedule::add_line(std::string_view id) {
  const std::uint32_t number = line_ids_.add(id);
  if (number == lines_.size()) lines_.push_back({.id = line_ids_[number]});
  return lines_[number];
}

std::uint32_t Schedule::stop_number(std::string_view id) {
  const std::uint32_t number = stop_ids_.add(id);
  if (number == stops_.size()) stops_.push_back({.id = stop_ids_[number]});
  return number;
}

Schedule::Stop& Schedule::add_stop(std::string_view id) {
  return stops_[stop_number(id)];
}

Schedule::Trip& Schedule::add_trip(std::string_view id) {
  const std::uint32_t number = trip_ids_.add(id);
  if (number == trips_.size()) trips_.emplace_back();
  return trips_[number];
}

// A call is four varints: its stop, its sequence, and two times. A time is zero if it is blank,
// else one more than its zigzagged distance from the time before.
bool Schedule::add_call(std::string_view trip_id, std::string_view stop_id, Call call) {
  if (!open_.trip || trip_ids_[*open_.trip] != trip_id) {
    finish();
    open_.trip = trip_ids_.find(trip_id);
    if (!open_.trip) return false;
  }
  char bytes[4 * protozero::max_varint_length];
  char* end = bytes;
  const auto put = [&](std::uint32_t value) { end += protozero::add_varint_to_buffer(end, value); };
  put(stop_number(stop_id));
  put(call.sequence);
  for (const std::optional<std::int32_t>& time_s : {call.arrival_s, call.departure_s}) {
    if (time_s && !open_.start_s) open_.start_s = open_.last_s = *time_s;
    put(time_s ? protozero::encode_zigzag32(*time_s - open_.last_s) + 1 : 0);
    open_.last_s = time_s.value_or(open_.last_s);
  }
  open_.pattern.append(bytes, static_cast<std::size_t>(end - bytes));
  ++call_count_;
  return true;
}

void Schedule::finish() {
  if (!open_.trip) return;
  Trip& trip = trips_[*open_.trip];
  stretches_.push_back(
      {patterns_.add(open_.pattern), open_.start_s.value_or(0), trip.last_stretch});
  trip.last_stretch = static_cast<std::uint32_t>(stretches_.size());
  open_.trip.reset();
  open_.pattern.clear();
  open_.start_s.reset();
}

std::vector<Schedule::Call> Schedule::calls(const Trip& trip) const {
  std::vector<Call> calls;
  for (std::uint32_t at = trip.last_stretch; at != 0; at = stretches_[at - 1].previous) {
    const std::string_view pattern = patterns_[stretches_[at - 1].pattern];
    const char* next = pattern.data();
    const char* const end = next + pattern.size();
    const auto take = [&] {
      return static_cast<std::uint32_t>(protozero::decode_varint(&next, end));
    };
    std::int32_t last_s = stretches_[at - 1].start_s;
    const auto take_time = [&]() -> std::optional<std::int32_t> {
      const std::uint32_t coded = take();
      if (coded == 0) return std::nullopt;
      return last_s += protozero::decode_zigzag32(coded - 1);
    };
    while (next != end) calls.push_back({&stops_[take()], take(), take_time(), take_time()});
  }
  std::ranges::sort(calls, {}, &Call::sequence);
  return calls;
}

std::size_t Schedule::memory_bytes() const {
  constexpr std::size_t usual_names = 64;
  return line_ids_.memory_bytes() + stop_ids_.memory_bytes() + trip_ids_.memory_bytes() +
         patterns_.memory_bytes() + open_.pattern.size() +
         lines_.size() * (sizeof(Line) + usual_names) +
         stops_.size() * (sizeof(Stop) + usual_names) + trips_.size() * sizeof(Trip) +
         stretches_.size() * sizeof(Stretch);
}

}  // namespace waybill::formats::gtfs
