#include "shared/wire/compression.hpp"

#include <fmt/core.h>
#include <zstd.h>

#include <new>

namespace waybill::wire {
namespace {

using Compressor = std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)>;

Compressor make_compressor(Effort effort) {
  Compressor compressor(ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (!compressor) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(compressor.get(), ZSTD_c_checksumFlag, 1);
  ZSTD_CCtx_setParameter(compressor.get(), ZSTD_c_compressionLevel, effort == Effort::fast ? 1 : 9);
  if (effort == Effort::small) {
    // Left alone, this level takes tens of megabytes on a large input.
    ZSTD_CCtx_setParameter(compressor.get(), ZSTD_c_hashLog, 16);
    ZSTD_CCtx_setParameter(compressor.get(), ZSTD_c_chainLog, 15);
  }
  return compressor;
}

}  // namespace

void append_frame(std::string& out, std::string_view bytes, Effort effort) {
  thread_local const Compressor fast = make_compressor(Effort::fast);
  thread_local const Compressor small = make_compressor(Effort::small);
  // Not zeroed, so that the pages that stay unused cost nothing.
  AlignedBytes frame(ZSTD_compressBound(bytes.size()));
  const std::size_t size = ZSTD_compress2(effort == Effort::fast ? fast.get() : small.get(),
                                          frame.data(), frame.size(), bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  out.append(frame.data(), size);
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
