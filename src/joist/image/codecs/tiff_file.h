#pragma once

#include <tiffio.h>

#include <cstdarg>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace joist::image {

// libtiff's view of the first page of a file in memory. It prints nothing.
class TiffFile {
 public:
  // Throws Rejected.
  explicit TiffFile(std::string_view bytes);
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;

  TIFF* get() const { return tiff_.get(); }

  // The value of a tag that holds one T: its default if it is absent, or else zero.
  template <typename T>
  T Field(std::uint32_t tag) const {
    T value = 0;
    TIFFGetFieldDefaulted(get(), tag, &value);
    return value;
  }

  // Throws Rejected, with libtiff's reason, unless `succeeded` and no pixels were made up.
  void Check(bool succeeded) const;

 private:
  static tmsize_t Read(thandle_t handle, void* out, tmsize_t count);
  static toff_t Seek(thandle_t handle, toff_t offset, int origin);
  static int OnError(TIFF*, void* handle, const char*, const char* format, va_list arguments);
  static int OnWarning(TIFF*, void* handle, const char*, const char* format, va_list arguments);
  bool PixelsLiePastEnd() const;

  std::string_view bytes_;
  std::uint64_t position_ = 0;
  bool past_end_ = false;
  bool lost_pixels_ = false;
  std::string reason_;
  std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff_{nullptr, TIFFClose};
};

}  // namespace joist::image
