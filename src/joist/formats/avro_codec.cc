#include "joist/formats/avro_codec.h"

#include <libdeflate.h>
#include <snappy.h>
#include <zstd.h>

#include <algorithm>
#include <bit>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/formats/handle.h"
#include "joist/formats/reader.h"
#include "joist/formats/varint.h"

namespace joist::formats {
namespace {

[[noreturn]] void ThrowDamaged() { throw BadBytes("it cannot be decompressed"); }

class NullCodec final : public AvroCodec {
 public:
  std::string_view Pack(std::string_view plain) override { return plain; }
  std::string_view Unpack(std::string_view packed) override { return packed; }
};

class BufferedCodec : public AvroCodec {
 protected:
  void Reserve(std::size_t size) {
    if (buffer_.size() < size) buffer_.resize(size);
  }
  void Grow() {
    if (buffer_.size() >= kMaxRecordBytes) throw BadBytes("it unpacks to more than 1 GB");
    Reserve(std::min(kMaxRecordBytes, std::max<std::size_t>(2 * buffer_.size(), 128 * kKiB)));
  }

  std::string buffer_;
};

class DeflateCodec final : public BufferedCodec {
 public:
  std::string_view Pack(std::string_view plain) override {
    if (!packer_) packer_.reset(libdeflate_alloc_compressor(6));
    Reserve(libdeflate_deflate_compress_bound(packer_.get(), plain.size()));
    return {buffer_.data(), libdeflate_deflate_compress(packer_.get(), plain.data(), plain.size(),
                                                        buffer_.data(), buffer_.size())};
  }

  std::string_view Unpack(std::string_view packed) override {
    for (std::size_t size = 0;; Grow()) {
      const libdeflate_result result = libdeflate_deflate_decompress(
          unpacker_.get(), packed.data(), packed.size(), buffer_.data(), buffer_.size(), &size);
      if (result == LIBDEFLATE_SUCCESS) return {buffer_.data(), size};
      if (result != LIBDEFLATE_INSUFFICIENT_SPACE) ThrowDamaged();
    }
  }

 private:
  Handle<libdeflate_compressor, libdeflate_free_compressor> packer_;
  Handle<libdeflate_decompressor, libdeflate_free_decompressor> unpacker_{
      libdeflate_alloc_decompressor()};
};

class SnappyCodec final : public BufferedCodec {
 public:
  std::string_view Pack(std::string_view plain) override {
    snappy::Compress(plain.data(), plain.size(), &buffer_);
    AppendFixed(Checksum(plain), buffer_);
    return buffer_;
  }

  std::string_view Unpack(std::string_view packed) override {
    // No element of Snappy's gives more than this many bytes for each of its own.
    constexpr std::size_t kMaxRatio = 22;
    ByteCursor cursor(packed);
    const std::string_view body = cursor.Take(packed.size() - sizeof(std::uint32_t));
    std::size_t size = 0;
    if (!snappy::GetUncompressedLength(body.data(), body.size(), &size) ||
        size > std::min(kMaxRecordBytes, kMaxRatio * body.size())) {
      ThrowDamaged();
    }
    Reserve(size);
    if (!snappy::RawUncompress(body.data(), body.size(), buffer_.data())) ThrowDamaged();
    const std::string_view plain(buffer_.data(), size);
    if (cursor.Fixed<std::uint32_t>() != Checksum(plain)) throw BadBytes("its checksum is wrong");
    return plain;
  }

 private:
  static std::uint32_t Checksum(std::string_view plain) {
    return std::byteswap(libdeflate_crc32(0, plain.data(), plain.size()));
  }
};

class ZstandardCodec final : public BufferedCodec {
 public:
  std::string_view Pack(std::string_view plain) override {
    Reserve(ZSTD_compressBound(plain.size()));
    const std::size_t size = ZSTD_compressCCtx(packer_.get(), buffer_.data(), buffer_.size(),
                                               plain.data(), plain.size(), ZSTD_CLEVEL_DEFAULT);
    if (ZSTD_isError(size) != 0) throw Error("cannot compress an Avro block");
    return {buffer_.data(), size};
  }

  // Streams, because Java's frames do not state their size.
  std::string_view Unpack(std::string_view packed) override {
    ZSTD_DCtx_reset(unpacker_.get(), ZSTD_reset_session_only);
    ZSTD_inBuffer in{packed.data(), packed.size(), 0};
    for (std::size_t size = 0;;) {
      if (size == buffer_.size()) Grow();
      ZSTD_outBuffer out{buffer_.data(), buffer_.size(), size};
      const std::size_t result = ZSTD_decompressStream(unpacker_.get(), &out, &in);
      size = out.pos;
      if (result == 0 && in.pos == in.size) return {buffer_.data(), size};
      if (ZSTD_isError(result) != 0 || (in.pos == in.size && size < out.size)) ThrowDamaged();
    }
  }

 private:
  Handle<ZSTD_CCtx, ZSTD_freeCCtx> packer_{ZSTD_createCCtx()};
  Handle<ZSTD_DCtx, ZSTD_freeDCtx> unpacker_{ZSTD_createDCtx()};
};

}  // namespace

std::unique_ptr<AvroCodec> AvroCodec::Make(std::string_view name) {
  if (name == "null") return std::make_unique<NullCodec>();
  if (name == "deflate") return std::make_unique<DeflateCodec>();
  if (name == "snappy") return std::make_unique<SnappyCodec>();
  if (name == "zstandard") return std::make_unique<ZstandardCodec>();
  throw UsageError(Formatted("the Avro codec {:?} is not supported", name),
                   {.help = "the codecs are null, deflate, snappy and zstandard"});
}

}  // namespace joist::formats
