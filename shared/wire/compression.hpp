#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "shared/wire/flat.hpp"
#include "shared/wire/parcel.hpp"

// zstd frames, each with its size and a checksum.
namespace waybill::wire {

void append_frame(std::string& out, std::string_view bytes, Effort effort);
/// One frame of the parts, end to end. It is a little slower than joining them first.
void append_frame_of(std::string& out, std::initializer_list<std::string_view> parts,
                     Effort effort);

/// The frame that `bytes` starts with, or nothing if there is none.
std::string_view first_frame(std::string_view bytes);

/// Refuses a frame that would give more than `limit`, before it takes any memory.
Result<AlignedBytes> decompress(std::string_view frame, std::size_t limit);

}  // namespace waybill::wire
