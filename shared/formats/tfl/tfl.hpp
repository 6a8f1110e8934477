#pragma once

#include <memory>

#include "shared/formats/formats.hpp"

// Replies of Transport for London's Unified API.
namespace waybill::formats {

/// `/Line/{ids}/Arrivals`, `/StopPoint/{id}/Arrivals`, `/Mode/{mode}/Arrivals`
std::unique_ptr<Parser> make_tfl_arrivals_parser(const FormatOptions& options);
/// `/Line/Mode/{modes}/Status`, `/Line/{ids}/Status`
std::unique_ptr<Parser> make_tfl_status_parser(const FormatOptions& options);
/// `/Line/{id}/StopPoints`, `/StopPoint/{ids}`, `/StopPoint/Mode/{modes}`
std::unique_ptr<Parser> make_tfl_stops_parser(const FormatOptions& options);

}  // namespace waybill::formats
