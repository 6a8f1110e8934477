#include "shared/formats/nmea/sentence.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "shared/model/text.hpp"

namespace waybill::formats::nmea {
namespace {

using Type = Sentence::Type;
constexpr double kph_per_knot = 1.852;

/// The fields of a sentence, its address being the first. An empty or absent field gives nothing,
/// and so does a malformed one, which is remembered.
class Fields {
 public:
  explicit Fields(std::string_view body) {
    for (std::string_view& field : fields_) {
      field = body.substr(0, body.find(','));
      body.remove_prefix(std::min(field.size() + 1, body.size()));
    }
  }

  std::string_view operator[](std::size_t index) const { return fields_[index]; }
  const std::optional<std::size_t>& malformed() const { return malformed_; }

  std::optional<double> number(std::size_t index, double factor = 1) {
    if (fields_[index].empty()) return std::nullopt;
    const std::optional<double> value = parse_number(fields_[index]);
    if (!value) return refuse(index);
    return *value * factor;
  }

  /// `dddmm.mmmm`, with the hemisphere in the next field: one of the two letters, positive first.
  std::optional<double> degrees(std::size_t index, std::string_view hemispheres) {
    const std::optional<double> value = number(index);
    if (!value) return std::nullopt;
    const double whole = std::floor(*value / 100);
    const double minutes = *value - whole * 100;
    if (*value < 0 || minutes > 60) return refuse(index);
    const std::string_view side = fields_[index + 1];
    if (side != hemispheres.substr(0, 1) && side != hemispheres.substr(1)) return refuse(index + 1);
    return (whole + minutes / 60) * (side[0] == hemispheres[0] ? 1 : -1);
  }

  /// `hhmmss.sss`.
  std::optional<Duration> time_of_day(std::size_t index) {
    const std::optional<double> value = number(index);
    if (!value) return std::nullopt;
    if (*value < 0 || *value >= 240'000) return refuse(index);
    const auto digits = static_cast<std::int64_t>(*value * 1000 + 0.01);
    const std::chrono::minutes minutes(digits / 100'000 % 100);
    const Duration seconds(digits % 100'000);
    if (minutes.count() > 59 || seconds.count() >= 61'000) return refuse(index);
    return std::chrono::hours(digits / 10'000'000) + minutes + seconds;
  }

  /// `ddmmyy`. GPS began in 1980.
  std::optional<std::chrono::sys_days> short_date(std::size_t index) {
    const std::optional<double> value = number(index);
    if (!value) return std::nullopt;
    if (*value < 0 || *value > 311'299) return refuse(index);
    const auto digits = static_cast<unsigned>(*value);
    const unsigned year = digits % 100;
    const auto found = date(year + (year < 80 ? 2000 : 1900), digits / 100 % 100, digits / 10'000);
    return found ? found : refuse(index);
  }

  /// `dd,mm,yyyy`. A receiver that does not know the date may send zeros.
  std::optional<std::chrono::sys_days> long_date(std::size_t index) {
    const auto part = [&](std::size_t offset, double most) {
      const double value = number(index + offset).value_or(0);
      return static_cast<unsigned>(value >= 0 && value <= most ? value : 0);
    };
    return date(part(2, 9'000), part(1, 12), part(0, 31));
  }

 private:
  static std::optional<std::chrono::sys_days> date(unsigned year, unsigned month, unsigned day) {
    const auto found = std::chrono::year(static_cast<int>(year)) / std::chrono::month(month) /
                       std::chrono::day(day);
    if (!found.ok() || year < 1980) return std::nullopt;
    return found;
  }

  std::nullopt_t refuse(std::size_t index) {
    if (!malformed_) malformed_ = index;
    return std::nullopt;
  }

  std::array<std::string_view, 13> fields_;
  std::optional<std::size_t> malformed_;
};

Type type_of(std::string_view address) {
  constexpr auto types = std::to_array<std::pair<std::string_view, Type>>({{"RMC", Type::rmc},
                                                                           {"GGA", Type::gga},
                                                                           {"GNS", Type::gns},
                                                                           {"GLL", Type::gll},
                                                                           {"VTG", Type::vtg},
                                                                           {"ZDA", Type::zda}});
  // A `P` marks a maker's own sentence, such as Garmin's PGRMC; Quectel's talker is PQ.
  if (address.size() != 5 || (address[0] == 'P' && address[1] != 'Q')) return Type::other;
  for (const auto& [name, type] : types) {
    if (address.ends_with(name)) return type;
  }
  return Type::other;
}

void read_position(Fields& in, std::size_t index, Sentence& out) {
  out.latitude = in.degrees(index, "NS");
  out.longitude = in.degrees(index + 2, "EW");
}

/// NMEA gives the height above sea level, and the height of that above the ellipsoid.
void read_altitude(Fields& in, std::size_t above_sea, std::size_t separation, Sentence& out) {
  const std::optional<double> height = in.number(above_sea);
  const std::optional<double> geoid = in.number(separation);
  if (height && geoid) out.altitude_m = *height + *geoid;
}

bool has_fix(Type type, const Fields& in) {
  switch (type) {
    case Type::rmc:
      return in[2] == "A" && in[12] != "N";
    case Type::gga:
      return in[6].find_first_not_of('0') != std::string_view::npos;
    case Type::gns:
      return in[6].find_first_not_of('N') != std::string_view::npos;
    case Type::gll:
      return in[6] == "A" && in[7] != "N";
    case Type::vtg:
      return in[6] == "N" && in[9] != "N";  // The first `N` is for knots.
    default:
      return false;
  }
}

Sentence read_fields(Type type, Fields& in) {
  Sentence out{.type = type, .has_fix = has_fix(type, in)};
  if (type != Type::vtg) out.time_of_day = in.time_of_day(type == Type::gll ? 5 : 1);
  if (type == Type::zda) out.date = in.long_date(2);
  if (!out.has_fix) return out;
  if (type == Type::rmc) {
    read_position(in, 3, out);
    out.speed_kph = in.number(7, kph_per_knot);
    out.heading_deg = in.number(8);
    out.date = in.short_date(9);
  } else if (type == Type::vtg) {
    out.heading_deg = in.number(1);
    out.speed_kph = in.number(5, kph_per_knot);
  } else if (type == Type::gll) {
    read_position(in, 1, out);
  } else {
    read_position(in, 2, out);
    read_altitude(in, 9, type == Type::gga ? 11 : 10, out);
  }
  return out;
}

}  // namespace

Result<Sentence> read_sentence(std::string_view text) {
  const std::size_t star = text.find('*');
  const std::string_view body = text.substr(0, star).substr(1);
  const Type type = type_of(body.substr(0, body.find(',')));
  if (star == std::string_view::npos) {
    if (type == Type::other && body.starts_with('P')) return Sentence{};  // Makers omit it.
    return Error{"the sentence has no checksum, and may be cut short: " + quoted(text)};
  }
  const std::string_view digits = text.substr(star + 1, 2);
  unsigned stated = 0;
  unsigned computed = 0;
  for (const unsigned char byte : body) computed ^= byte;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), stated, 16).ptr !=
          digits.data() + 2 ||
      stated != computed) {
    return Error{fmt::format("the checksum should be {:02X}: {}", computed, quoted(text, 120))};
  }
  if (type == Type::other) return Sentence{};
  Fields fields(body);
  const Sentence sentence = read_fields(type, fields);
  if (const std::optional<std::size_t> index = fields.malformed()) {
    return Error{fmt::format("field {} of the sentence cannot be {}: {}", *index,
                             quoted(fields[*index]), quoted(text))};
  }
  return sentence;
}

}  // namespace waybill::formats::nmea
