#include "joist/image/codecs/tiff_file.h"

#include <array>
#include <cstdio>
#include <new>

#include "joist/image/limits.h"
#include "joist/image/rejected.h"

namespace joist::image {
namespace {

TiffFile& Of(void* handle) { return *static_cast<TiffFile*>(handle); }

std::string Format(const char* format, va_list arguments) {
  std::array<char, 200> text{};
  std::vsnprintf(text.data(), text.size(), format, arguments);
  return text.data();
}

}  // namespace

TiffFile::TiffFile(std::string_view bytes) : bytes_(bytes) {
  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(
      TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
  if (!options) throw std::bad_alloc();
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), OnError, this);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), OnWarning, this);
  TIFFOpenOptionsSetMaxCumulatedMemAlloc(options.get(), kMaxTiffPieceBytes);
  const auto write = [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; };
  const auto close = [](thandle_t) { return 0; };
  const auto size = [](thandle_t handle) -> toff_t { return Of(handle).bytes_.size(); };
  tiff_.reset(TIFFClientOpenExt("image", "rm", this, Read, write, Seek, close, size, nullptr,
                                nullptr, options.get()));
  Check(tiff_ != nullptr);
}

void TiffFile::Check(bool succeeded) const {
  if (succeeded && !lost_pixels_) return;
  const std::string reason = reason_;  // Asking libtiff about the strips may replace it.
  RefuseBroken("TIFF", past_end_ || PixelsLiePastEnd(), reason);
}

bool TiffFile::PixelsLiePastEnd() const {
  if (!tiff_) return false;
  const auto count = TIFFIsTiled(get()) != 0 ? TIFFNumberOfTiles(get()) : TIFFNumberOfStrips(get());
  const std::uint32_t last = count - 1;
  return TIFFGetStrileOffset(get(), last) + TIFFGetStrileByteCount(get(), last) > bytes_.size();
}

tmsize_t TiffFile::Read(thandle_t handle, void* out, tmsize_t count) {
  TiffFile& self = Of(handle);
  tmsize_t copied = 0;
  if (self.position_ < self.bytes_.size()) {
    copied = self.bytes_.copy(static_cast<char*>(out), count, self.position_);
  }
  self.position_ += copied;
  self.past_end_ |= copied < count;
  return copied;
}

toff_t TiffFile::Seek(thandle_t handle, toff_t offset, int origin) {
  TiffFile& self = Of(handle);
  if (origin == SEEK_CUR) offset += self.position_;
  if (origin == SEEK_END) offset += self.bytes_.size();
  return self.position_ = offset;
}

int TiffFile::OnError(TIFF*, void* handle, const char*, const char* format, va_list arguments) {
  Of(handle).reason_ = Format(format, arguments);
  return 1;
}

// libtiff only warns when it pads fax or JPEG data, or shows palette indices as gray.
int TiffFile::OnWarning(TIFF*, void* handle, const char*, const char* format, va_list arguments) {
  std::string text = Format(format, arguments);
  if (text.contains("remature") || text.contains("\"ColorMap\"; tag ignored")) {
    Of(handle).lost_pixels_ = true;
    Of(handle).reason_ = std::move(text);
  }
  return 1;
}

}  // namespace joist::image
