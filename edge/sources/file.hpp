#pragma once

#include "edge/sources/source.hpp"

namespace waybill::edge {

/// The transport `file`: one file, read to its end or followed through rotation.
SourceStarter configure_file(const Config& table, const SourceSettings& source);

}  // namespace waybill::edge
