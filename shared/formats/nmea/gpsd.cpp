#include <simdjson.h>

#include "shared/formats/nmea/fix_parser.hpp"
#include "shared/formats/nmea/nmea.hpp"
#include "shared/model/text.hpp"

namespace waybill::formats {
namespace {

using Report = simdjson::dom::object;

std::optional<double> number(Report report, std::string_view key, double factor = 1) {
  double value = 0;
  if (report[key].get(value) != simdjson::SUCCESS) return std::nullopt;
  return value * factor;
}

std::string_view text(Report report, std::string_view key) {
  std::string_view value;
  return report[key].get(value) == simdjson::SUCCESS ? value : std::string_view();
}

/// gpsd reports a fix again as each sentence adds to it, so the last report of a time is waited
/// for.
class GpsdParser final : public FixParser {
 public:
  void finish(const Context& context, Parsed& out) override {
    if (signals_ != given_) add_fix(time_, signals_, context, out);
    given_ = signals_;
  }

 private:
  std::optional<Error> parse_line(std::string_view line, const Context& context,
                                  Parsed& out) override {
    if (line.front() == '$') return std::nullopt;  // Sentences that gpsd passes on beside its own.
    Report report;
    if (json_.parse(line.data(), line.size()).get(report) != simdjson::SUCCESS) {
      return Error{"not a JSON report of gpsd: " + quoted(line)};
    }
    const std::string_view kind = text(report, "class");
    if (kind == "ERROR") return Error{"gpsd says " + quoted(text(report, "message"), 200)};
    const std::string_view stated_time = text(report, "time");
    if (kind != "TPV" || number(report, "mode") < 2 || stated_time.empty()) return std::nullopt;
    const std::optional<Time> time = parse_time(stated_time);
    if (!time) return Error{"the time " + quoted(stated_time) + " is not in RFC 3339"};

    if (*time != time_) {
      finish(context, out);
      time_ = *time;
      signals_ = given_ = {};
    }
    set(signals_, Signal::latitude, number(report, "lat"), out);
    set(signals_, Signal::longitude, number(report, "lon"), out);
    set(signals_, Signal::speed_kph, number(report, "speed", 3.6), out);
    set(signals_, Signal::heading_deg, number(report, "track"), out);
    set(signals_, Signal::altitude_m, number(report, "altHAE"), out);
    return std::nullopt;
  }

  simdjson::dom::parser json_;
  Time time_{};
  Signals signals_;
  Signals given_;
};

}  // namespace

std::unique_ptr<Parser> make_gpsd_parser(const FormatOptions& /*options*/) {
  return std::make_unique<GpsdParser>();
}

}  // namespace waybill::formats
