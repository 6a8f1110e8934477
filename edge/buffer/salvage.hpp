#pragma once

#include "edge/buffer/tables.hpp"

namespace waybill::edge {

/// A note that a salvage leaves in the new file, until its losses have been worked out.
inline constexpr const char* salvaged_note = "salvaged";

/// Copies all that can be read from a damaged buffer into a new one, which takes its place. The
/// old one stays beside it as `<path>.damaged`. Precondition: the buffer is not open.
void salvage(const BufferOptions& options);

/// Completes a salvage that a power cut stopped between its two renames, if there was one.
void finish_salvage(const BufferOptions& options);

}  // namespace waybill::edge
