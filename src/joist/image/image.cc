#include "joist/image/image.h"

#include <limits>

#include "joist/base/error.h"
#include "joist/image/canvas.h"
#include "joist/image/codecs/codecs.h"
#include "joist/image/limits.h"
#include "joist/image/rejected.h"

namespace joist::image {
namespace {

constexpr auto kAnyNumberOfPixels = std::numeric_limits<std::int64_t>::max();

template <typename Work>
auto CatchRejected(Work work) -> OrRejection<decltype(work())> {
  try {
    return work();
  } catch (Rejected& rejected) {
    return std::unexpected(std::move(rejected.rejection));
  }
}

void DecodeInto(std::string_view bytes, Canvas& canvas) {
  if (IsJpeg(bytes)) return DecodeJpeg(bytes, canvas);
  if (IsPng(bytes)) return DecodePng(bytes, canvas);
  if (IsWebp(bytes)) return DecodeWebp(bytes, canvas);
  if (IsAvif(bytes)) return DecodeAvif(bytes, canvas);
  if (IsGif(bytes)) return DecodeGif(bytes, canvas);
  if (IsTiff(bytes)) return DecodeTiff(bytes, canvas);
  Refuse(kNotAnImage,
         bytes.empty() ? "there are no bytes" : "not JPEG, PNG, WebP, AVIF, GIF or TIFF");
}

// Gives false, having added only its times to `prepared`, if shortcuts would show in the result.
bool TryPrepare(std::string_view bytes, const PrepareOptions& options, Canvas::Shortcuts shortcuts,
                Prepared& prepared) {
  Canvas canvas(options, shortcuts);
  {
    const Stopwatch stopwatch(prepared.decode_time);
    DecodeInto(bytes, canvas);
  }
  prepared.decode_time -= canvas.busy_time();
  const bool usable = !canvas.ShortcutsCostTooMuch();
  if (usable && canvas.has_420()) {
    Ycc420 planes = canvas.Take420();
    const Stopwatch stopwatch(prepared.encode_time);
    prepared.bytes = EncodeJpeg(std::move(planes), options.encode.quality);
  } else if (usable) {
    const Pixels pixels = canvas.TakePixels();
    const Stopwatch stopwatch(prepared.encode_time);
    prepared.bytes = Encode(pixels, options.encode);
  }
  prepared.resize_time += canvas.busy_time();
  prepared.size = canvas.output_size();
  prepared.original_size = canvas.upright_size();
  return usable;
}

// Options for a result in Pixels, which has the limits of an uncompressed array.
PrepareOptions ForPixels(const ResizeOptions& resize, std::int64_t max_pixels) {
  return {.resize = resize, .encode = {.encoding = Encoding::kNpy}, .max_pixels = max_pixels};
}

OrRejection<Stored> Label(Encoding encoding, OrRejection<Pixels> pixels) {
  if (!pixels) return std::unexpected(std::move(pixels).error());
  return Stored{encoding, std::move(*pixels)};
}

void PutPixels(const Pixels& pixels, Canvas& canvas) {
  canvas.Open({.size = pixels.size});
  for (int y = 0; y < pixels.size.height; ++y) canvas.PutRow(pixels.at(0, y));
}

bool IsTensor(std::string_view bytes) { return IsNpy(bytes) || IsTorch(bytes); }

Pixels LoadFile(std::string_view bytes, const PrepareOptions& options) {
  for (auto shortcuts = Canvas::Shortcuts::kAllowed;; shortcuts = Canvas::Shortcuts::kNone) {
    Canvas canvas(options, shortcuts);
    DecodeInto(bytes, canvas);
    if (!canvas.ShortcutsCostTooMuch()) return canvas.TakePixels();
  }
}

Pixels LoadTensor(std::string_view bytes, const PrepareOptions& options) {
  OrRejection<Pixels> pixels = IsNpy(bytes) ? ReadNpy(bytes) : ReadTorch(bytes);
  if (!pixels) throw Rejected{std::move(pixels).error()};
  JudgeInput(pixels->size, options);
  const Fit fit = Fit::Of(pixels->size, options.resize);
  if (fit.output == pixels->size && fit.content == pixels->size) return *std::move(pixels);
  Canvas canvas(options);
  PutPixels(*pixels, canvas);
  return canvas.TakePixels();
}

}  // namespace

OrRejection<Prepared> Prepare(std::string_view bytes, const PrepareOptions& options) {
  return CatchRejected([&] {
    Prepared prepared;
    if (!TryPrepare(bytes, options, Canvas::Shortcuts::kAllowed, prepared)) {
      TryPrepare(bytes, options, Canvas::Shortcuts::kNone, prepared);
    }
    return prepared;
  });
}

OrRejection<Pixels> Decode(std::string_view bytes, std::int64_t max_pixels) {
  return CatchRejected(
      [&] { return LoadFile(bytes, ForPixels({.mode = ResizeMode::kNone}, max_pixels)); });
}

Pixels Resize(const Pixels& pixels, const ResizeOptions& options) {
  const PrepareOptions settings = ForPixels(options, kAnyNumberOfPixels);
  Validate(settings);
  auto resized = CatchRejected([&] {
    Canvas canvas(settings);
    PutPixels(pixels, canvas);
    return canvas.TakePixels();
  });
  if (!resized) throw Error("cannot resize an image", {.cause = resized.error().detail});
  return std::move(*resized);
}

std::string Encode(const Pixels& pixels, const EncodeOptions& options) {
  if (const auto excess = OutputExcess(pixels.size, options.encoding, kAnyNumberOfPixels)) {
    throw Error("cannot encode an image", {.cause = *excess});
  }
  switch (options.encoding) {
    case Encoding::kJpeg:
      return EncodeJpeg(pixels, options.quality);
    case Encoding::kPng:
      return EncodePng(pixels);
    case Encoding::kWebp:
      return EncodeWebp(pixels, options.quality);
    case Encoding::kNpy:
      return EncodeNpy(pixels);
    case Encoding::kTorch:
      return EncodeTorch(pixels);
  }
  std::unreachable();
}

OrRejection<Stored> ReadStored(std::string_view bytes) {
  if (IsJpeg(bytes)) return Label(Encoding::kJpeg, Decode(bytes));
  if (IsPng(bytes)) return Label(Encoding::kPng, Decode(bytes));
  if (IsWebp(bytes)) return Label(Encoding::kWebp, Decode(bytes));
  if (IsNpy(bytes)) return Label(Encoding::kNpy, ReadNpy(bytes));
  if (IsTorch(bytes)) return Label(Encoding::kTorch, ReadTorch(bytes));
  return Reject(kNotAnImage, "not JPEG, PNG, WebP, npy or torch");
}

OrRejection<Pixels> Load(std::string_view bytes, const ResizeOptions& options,
                         std::int64_t max_pixels) {
  return CatchRejected([&] {
    return (IsTensor(bytes) ? LoadTensor : LoadFile)(bytes, ForPixels(options, max_pixels));
  });
}

OrRejection<Size> Measure(std::string_view bytes) {
  if (IsTensor(bytes)) {
    return ReadStored(bytes).transform([](const Stored& stored) { return stored.pixels.size; });
  }
  // No picture is this large, so the decoder stops as soon as it has told the size.
  const PrepareOptions options{.min_size = kMaxSide + 1, .max_pixels = kAnyNumberOfPixels};
  Canvas canvas(options);
  const OrRejection<bool> stop = CatchRejected([&] {
    DecodeInto(bytes, canvas);
    return true;
  });
  if (const Size size = canvas.upright_size(); size.width > 0 && size.height > 0) return size;
  return std::unexpected(stop.error());
}

}  // namespace joist::image
