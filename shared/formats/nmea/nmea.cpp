#include "shared/formats/nmea/nmea.hpp"

#include "shared/formats/nmea/fix_parser.hpp"
#include "shared/formats/nmea/sentence.hpp"
#include "shared/model/text.hpp"

namespace waybill::formats {
namespace {

using nmea::Sentence;
using Type = Sentence::Type;

/// The instant with that time of day which is nearest to `near`.
Time nearest(Duration time_of_day, Time near) {
  return std::chrono::round<std::chrono::days>(near - time_of_day) + time_of_day;
}

class NmeaParser final : public FixParser {
 public:
  explicit NmeaParser(const FormatOptions& options) : sampled_(options.sampled) {}

  void finish(const Context& context, Parsed& out) override {
    give(context, out);
    if (undated_ > 0 && !last_time_) {
      out.records.rejects.push_back(
          {.reason = std::to_string(undated_) +
                     " fixes have no date: set the receiver to send RMC or ZDA sentences",
           .vehicle_id = std::string(context.vehicle_id)});
    }
    undated_ = 0;
  }

 private:
  /// What the sentences of one time of day have said so far.
  struct Epoch {
    std::optional<Duration> time_of_day;
    std::optional<std::chrono::sys_days> date;
    Signals signals;
    bool has_rmc = false;
    bool has_height = false;  ///< A GGA or GNS has come.
    bool rmc_has_fix = false;
    Signals given;
  };

  std::optional<Error> parse_line(std::string_view line, const Context& context,
                                  Parsed& out) override {
    std::size_t start = line.find('$');  // Loggers put a time or a tag before it.
    if (start == std::string_view::npos) {
      // AIS, and what gpsd says of itself between the sentences that it passes on.
      if (line.front() == '!' || line.starts_with(R"({"class":)")) return std::nullopt;
      return Error{"not an NMEA sentence, which starts with $: " + quoted(line)};
    }
    std::optional<Error> error;
    while (start != std::string_view::npos) {  // A lost line end joins two sentences.
      const std::size_t next = line.find('$', start + 1);
      const Result<Sentence> sentence = nmea::read_sentence(line.substr(start, next - start));
      if (sentence) take(*sentence, context, out);
      if (!sentence && !error) error = sentence.error();
      start = next;
    }
    return error;
  }

  void take(const Sentence& sentence, const Context& context, Parsed& out) {
    if (sentence.type == Type::other) return;
    if (sentence.type != Type::vtg && sentence.time_of_day != epoch_.time_of_day) {
      if (sentence.type == Type::zda) return note_time(sentence);  // It may run on its own clock.
      give(context, out);
      epoch_ = {.time_of_day = sentence.time_of_day};
    }
    if (is_complete()) return;
    if (sentence.date && (sentence.type == Type::rmc || !epoch_.date)) epoch_.date = sentence.date;
    if (sentence.type == Type::rmc) {
      epoch_.has_rmc = true;
      epoch_.rmc_has_fix = epoch_.rmc_has_fix || sentence.has_fix;
    }
    if (sentence.type == Type::gga || sentence.type == Type::gns) epoch_.has_height = true;

    Signals signals;
    set(signals, Signal::latitude, sentence.latitude, out);
    set(signals, Signal::longitude, sentence.longitude, out);
    set(signals, Signal::speed_kph, sentence.speed_kph, out);
    set(signals, Signal::heading_deg, sentence.heading_deg, out);
    set(signals, Signal::altitude_m, sentence.altitude_m, out);
    signals.drop_false_position();
    // A VTG has no time and may be the last fix's, so what an RMC says comes first.
    if (sentence.type == Type::rmc) std::swap(signals, epoch_.signals);
    epoch_.signals.fill_from(signals);
    // The sampler merges the readings of one time, so nothing need be held back from it.
    if (is_complete() || (sampled_ && epoch_.rmc_has_fix)) give(context, out);
  }

  /// No other sentence can add anything, so the reading need not wait for the next fix.
  bool is_complete() const { return epoch_.rmc_has_fix && epoch_.has_height; }

  void note_time(const Sentence& zda) {
    if (zda.date && zda.time_of_day) last_time_ = *zda.date + *zda.time_of_day;
  }

  void give(const Context& context, Parsed& out) {
    if (!epoch_.time_of_day || epoch_.signals == epoch_.given) return;
    if (epoch_.has_rmc && !epoch_.rmc_has_fix) return;
    epoch_.given = epoch_.signals;
    if (epoch_.date) {
      last_time_ = *epoch_.date + *epoch_.time_of_day;
    } else if (const auto near = context.trusted_now ? context.trusted_now : last_time_) {
      const bool is_old_log = last_time_ && std::chrono::abs(*near - *last_time_) > old_log_age;
      last_time_ = nearest(*epoch_.time_of_day, is_old_log ? *last_time_ : *near);
    } else {
      if (!epoch_.signals.has(Signal::latitude)) return;
      ++undated_;
      return leave_out(out, [] { return "a fix came before any date"; });
    }
    add_fix(*last_time_, epoch_.signals, context, out);
  }

  static constexpr Duration old_log_age = std::chrono::days(30);

  bool sampled_;
  Epoch epoch_;
  std::optional<Time> last_time_;
  std::uint64_t undated_ = 0;
};

}  // namespace

std::unique_ptr<Parser> make_nmea_parser(const FormatOptions& options) {
  return std::make_unique<NmeaParser>(options);
}

}  // namespace waybill::formats
