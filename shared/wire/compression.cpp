#include "shared/wire/compression.hpp"

#include <fmt/core.h>
#include <zstd.h>

#include <new>

namespace waybill::wire {
namespace {

/// Up to this size the hardest search takes about a millisecond, and saves a twentieth.
constexpr std::size_t largest_searched_hard = std::size_t{8} << 10;

void configure(ZSTD_CCtx* compressor, Effort effort, std::size_t size) {
  const auto set = [&](ZSTD_cParameter name, int value) {
    ZSTD_CCtx_setParameter(compressor, name, value);
  };
  ZSTD_CCtx_reset(compressor, ZSTD_reset_session_and_parameters);
  ZSTD_CCtx_setPledgedSrcSize(compressor, size);
  set(ZSTD_c_checksumFlag, 1);
  if (effort == Effort::fast) {
    set(ZSTD_c_compressionLevel, 1);
  } else if (size <= largest_searched_hard) {
    set(ZSTD_c_compressionLevel, 19);
  } else {
    set(ZSTD_c_compressionLevel, 9);
    // Left alone, this level takes tens of megabytes on a large input.
    set(ZSTD_c_hashLog, 16);
    set(ZSTD_c_chainLog, 15);
  }
}

}  // namespace

void append_frame(std::string& out, std::string_view bytes, Effort effort) {
  append_frame_of(out, {bytes}, effort);
}

void append_frame_of(std::string& out, std::initializer_list<std::string_view> parts,
                     Effort effort) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  std::size_t size = 0;
  for (const std::string_view part : parts) size += part.size();
  configure(context.get(), effort, size);
  // Not zeroed, so that the pages that stay unused cost nothing.
  AlignedBytes frame(ZSTD_compressBound(size));
  ZSTD_outBuffer output{frame.data(), frame.size(), 0};
  for (const std::string_view& part : parts) {
    ZSTD_inBuffer input{part.data(), part.size(), 0};
    const auto then = &part + 1 == parts.end() ? ZSTD_e_end : ZSTD_e_continue;
    const std::size_t left = ZSTD_compressStream2(context.get(), &output, &input, then);
    if (ZSTD_isError(left) != 0 || (then == ZSTD_e_end && left > 0)) throw std::bad_alloc();
  }
  out.append(frame.data(), output.pos);
}

std::string_view first_frame(std::string_view bytes) {
  const std::size_t size = ZSTD_findFrameCompressedSize(bytes.data(), bytes.size());
  return bytes.substr(0, ZSTD_isError(size) != 0 ? 0 : size);
}

Result<AlignedBytes> decompress(std::string_view frame, std::size_t limit) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  const auto stated = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (stated == ZSTD_CONTENTSIZE_ERROR || stated == ZSTD_CONTENTSIZE_UNKNOWN) {
    return Error{"the parcel is damaged: it is not a zstd frame"};
  }
  if (stated > limit) {
    return Error{fmt::format("the parcel unpacks to {} bytes, and the limit is {}", stated, limit)};
  }
  AlignedBytes bytes(static_cast<std::size_t>(stated));
  const std::size_t size =
      ZSTD_decompressDCtx(context.get(), bytes.data(), bytes.size(), frame.data(), frame.size());
  if (size != stated)
    return Error{fmt::format("the parcel is damaged: {}", ZSTD_getErrorName(size))};
  return bytes;
}

}  // namespace waybill::wire
