#pragma once

#include "edge/sources/source.hpp"

namespace waybill::edge {

/// The `poll` transport: fetches URLs at an interval. See docs/makers-apis.md.
SourceStarter configure_poll(const Config& table, const SourceSettings& source);

}  // namespace waybill::edge
