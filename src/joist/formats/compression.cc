#include "joist/formats/compression.h"

#include <algorithm>
#include <new>
#include <string>
#include <utility>

#define ZLIB_CONST
#include <libdeflate.h>
#include <zlib.h>
#include <zstd.h>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/formats/handle.h"
#include "joist/formats/reader.h"
#include "joist/formats/text.h"

namespace joist::formats {
namespace {

// Feeds a streaming decoder, and tells a clean end from a cut one.
class Decompressor : public ByteSource {
 public:
  explicit Decompressor(std::unique_ptr<ByteSource> source) : input_(std::move(source)) {}

  OrRejection<std::size_t> Read(std::span<char> buffer) final {
    while (fault_.empty()) {
      if (at_boundary_) SkipZeros();
      const bool starved = !input_.Ensure(1);
      if (starved && at_boundary_) return 0;
      const Progress progress = Decode(input_.window(), buffer);
      input_.Consume(progress.consumed);
      at_boundary_ = progress.at_boundary;
      if (progress.fault != nullptr) fault_ = progress.fault;
      if (progress.produced > 0) return progress.produced;
      if (starved && !at_boundary_) {
        return Reject(kTruncatedFile, "the compressed file ends early; the rest is missing");
      }
    }
    return Reject(kMalformed,
                  Formatted("the compressed file is damaged ({}); the rest is lost", fault_));
  }

 protected:
  struct Progress {
    std::size_t consumed = 0;
    std::size_t produced = 0;
    bool at_boundary = false;
    const char* fault = nullptr;
  };
  virtual Progress Decode(std::string_view in, std::span<char> out) = 0;

 private:
  // Tape and block tools pad files with zeros.
  void SkipZeros() {
    while (input_.Ensure(1) && input_.window().front() == '\0') input_.Consume(1);
  }

  Input input_;
  bool at_boundary_ = true;
  std::string fault_;
};

class GzipSource final : public Decompressor {
 public:
  explicit GzipSource(std::unique_ptr<ByteSource> source) : Decompressor(std::move(source)) {
    constexpr int kGzipHeader = 16;
    if (inflateInit2(&stream_, kGzipHeader + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  ~GzipSource() override { inflateEnd(&stream_); }

 private:
  Progress Decode(std::string_view in, std::span<char> out) override {
    stream_.next_in = reinterpret_cast<const Bytef*>(in.data());
    stream_.avail_in = static_cast<uInt>(in.size());
    stream_.next_out = reinterpret_cast<Bytef*>(out.data());
    stream_.avail_out = static_cast<uInt>(out.size());
    const int status = inflate(&stream_, Z_NO_FLUSH);
    Progress progress{.consumed = in.size() - stream_.avail_in,
                      .produced = out.size() - stream_.avail_out,
                      .at_boundary = status == Z_STREAM_END};
    if (status == Z_STREAM_END) {
      inflateReset(&stream_);
    } else if (status != Z_OK && status != Z_BUF_ERROR) {
      progress.fault = stream_.msg != nullptr ? stream_.msg : zError(status);
    }
    return progress;
  }

  z_stream stream_{};
};

class ZstdSource final : public Decompressor {
 public:
  using Decompressor::Decompressor;

 private:
  Progress Decode(std::string_view in, std::span<char> out) override {
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const std::size_t result = ZSTD_decompressStream(context_.get(), &to, &from);
    return {.consumed = from.pos,
            .produced = to.pos,
            .at_boundary = result == 0,
            .fault = ZSTD_isError(result) != 0 ? ZSTD_getErrorName(result) : nullptr};
  }

  Handle<ZSTD_DCtx, ZSTD_freeDCtx> context_{ZSTD_createDCtx()};
};

// Compresses each stretch of input as a member or frame of its own, which every reader joins.
// One-shot compression is what lets libdeflate be several times as fast as zlib.
class CompressingStream final : public storage::OutputStream {
 public:
  CompressingStream(std::unique_ptr<storage::OutputStream> out, Compression compression)
      : out_(std::move(out)) {
    if (compression == Compression::kGzip) {
      gzip_.reset(libdeflate_alloc_compressor(6));
    } else {
      zstd_.reset(ZSTD_createCCtx());
      ZSTD_CCtx_setParameter(zstd_.get(), ZSTD_c_checksumFlag, 1);
    }
  }

  void Write(std::string_view bytes) override {
    while (!bytes.empty()) {
      if (plain_.size() == kStretchBytes) Flush();
      const std::size_t count = std::min(bytes.size(), kStretchBytes - plain_.size());
      plain_.append(bytes.substr(0, count));
      bytes.remove_prefix(count);
    }
  }

  void Close() override {
    Flush();
    out_->Close();
  }

 private:
  static constexpr std::size_t kStretchBytes = 2 * kMiB;

  void Flush() {
    packed_.resize(gzip_ ? libdeflate_gzip_compress_bound(gzip_.get(), plain_.size())
                         : ZSTD_compressBound(plain_.size()));
    const std::size_t size =
        gzip_ ? libdeflate_gzip_compress(gzip_.get(), plain_.data(), plain_.size(), packed_.data(),
                                         packed_.size())
              : ZSTD_compress2(zstd_.get(), packed_.data(), packed_.size(), plain_.data(),
                               plain_.size());
    if (size == 0 || size > packed_.size()) throw Error("cannot compress the output");
    out_->Write({packed_.data(), size});
    plain_.clear();
  }

  std::unique_ptr<storage::OutputStream> out_;
  Handle<libdeflate_compressor, libdeflate_free_compressor> gzip_;
  Handle<ZSTD_CCtx, ZSTD_freeCCtx> zstd_;
  std::string plain_;
  std::string packed_;
};

}  // namespace

Compression CompressionFromName(std::string_view path) {
  const std::string extension = ExtensionOf(path);
  if (extension == "gz" || extension == "gzip") return Compression::kGzip;
  if (extension == "zst" || extension == "zstd") return Compression::kZstd;
  return Compression::kNone;
}

Compression CompressionFromBytes(std::string_view head) {
  if (head.starts_with("\x1F\x8B\x08")) return Compression::kGzip;
  // pzstd begins with a skippable frame.
  if (head.starts_with("\x28\xB5\x2F\xFD") || head.starts_with("\x50\x2A\x4D\x18")) {
    return Compression::kZstd;
  }
  return Compression::kNone;
}

std::unique_ptr<ByteSource> Decompress(std::unique_ptr<ByteSource> source,
                                       Compression compression) {
  if (compression == Compression::kGzip) return std::make_unique<GzipSource>(std::move(source));
  if (compression == Compression::kZstd) return std::make_unique<ZstdSource>(std::move(source));
  return source;
}

std::unique_ptr<storage::OutputStream> Compress(std::unique_ptr<storage::OutputStream> out,
                                                Compression compression) {
  if (compression == Compression::kNone) return out;
  return std::make_unique<CompressingStream>(std::move(out), compression);
}

}  // namespace joist::formats
