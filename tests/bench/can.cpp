// The measuring half of can.py.
//
//   bench-can decode LOG DBC             frames a CPU-second, from text to decoded values
//   bench-can buses LOG [DBC [MAPPING]]  percent of a core, for four full buses of the log's frames

#include <fmt/core.h>

#include <ctime>
#include <deque>
#include <thread>

#include "edge/sources/can_socket.hpp"
#include "shared/formats/can/can_parser.hpp"
#include "tests/unit/edge/bus_rig.hpp"

namespace {

using namespace std::chrono_literals;
using namespace waybill;
namespace can = formats::can;

double thread_seconds() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

template <class Visit>
void for_each_frame(std::string_view log, Visit visit) {
  can::CandumpLine line;
  for (std::size_t end = 0; (end = log.find('\n')) != log.npos; log.remove_prefix(end + 1)) {
    if (!can::read_candump_line(log.substr(0, end), line)) visit(line.frame);
  }
}

void decode(const std::string& log, const formats::FormatOptions& options) {
  constexpr std::size_t rounds = 20;
  can::Decoder decoder(options);
  std::size_t frames = 0;
  std::size_t values = 0;
  const double began = thread_seconds();
  for (std::size_t round = 0; round < rounds; ++round) {
    for_each_frame(log, [&](const can::Frame& frame) {
      ++frames;
      values += decoder.decode(frame).size();
    });
  }
  fmt::print("{} {}\n", static_cast<double>(frames) / (thread_seconds() - began), values / rounds);
}

void buses(const std::string& log, const formats::FormatOptions& options) {
  constexpr Duration span = 3s;
  constexpr int frames_per_2ms = 9;  // 500 kbit/s, at 111 bits for a frame of eight bytes.
  std::vector<can::Frame> frames;
  for_each_frame(log, [&](const can::Frame& frame) { frames.push_back(frame); });

  EventLoop loop;
  std::deque<test::BusRig> rigs;
  for (int i = 0; i < 4; ++i) rigs.emplace_back(loop, Config::parse("can = 'can0'", ""), options);
  Timer collect(loop);
  collect.every(1s, [&] {
    for (test::BusRig& rig : rigs) rig.collect();
  });
  const auto fill_buses = [&] {
    const auto began = std::chrono::steady_clock::now();
    std::size_t sent = 0;
    for (Duration at = 0ms; at < span; at += 2ms) {
      std::this_thread::sleep_until(began + at);
      for (int i = 0; i < frames_per_2ms; ++i, ++sent) {
        for (auto& rig : rigs)
          edge::send_can_frame(rig.vehicle.get(), frames[sent % frames.size()]);
      }
    }
    loop.stop();
  };
  std::jthread vehicle;
  Timer start(loop);
  start.after(50ms, [&] { vehicle = std::jthread(fill_buses); });
  const double began = thread_seconds();
  loop.run();
  fmt::print("{}\n",
             100 * (thread_seconds() - began) / std::chrono::duration<double>(span).count());
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  formats::FormatOptions options{.mapping = argc > 4 ? argv[4] : ""};
  if (argc > 3) options.dbc = {argv[3]};
  (std::string_view(argv[1]) == "decode" ? decode : buses)(read_file(argv[2]), options);
}
