#include <gif_lib.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <span>
#include <string>

#include "joist/image/bytes.h"
#include "joist/image/codecs/codecs.h"
#include "joist/image/limits.h"
#include "joist/image/rejected.h"

namespace joist::image {
namespace {

using Palette = std::array<std::array<std::uint8_t, 4>, 256>;

// Reads one file as far as the end of its first frame.
class GifDecoder {
 public:
  explicit GifDecoder(std::string_view bytes) : rest_(bytes) {
    int error = 0;
    gif_ = DGifOpen(this, Read, &error);
    if (gif_ == nullptr) Fail(error);
  }
  GifDecoder(const GifDecoder&) = delete;
  GifDecoder& operator=(const GifDecoder&) = delete;
  ~GifDecoder() { DGifCloseFile(gif_, nullptr); }

  void Decode(Canvas& canvas) {
    ReadUpToFrame();
    CloseCutFrame();
    const GifImageDesc& frame = gif_->Image;
    const Size size{frame.Width, frame.Height};
    if (size.area() <= 0) RefuseBroken("GIF", false, "the first frame is empty");
    // As in browsers, a frame that overhangs the screen enlarges it.
    canvas.Open({.size = {std::max(gif_->SWidth, frame.Left + frame.Width),
                          std::max(gif_->SHeight, frame.Top + frame.Height)},
                 .layout = Layout::kRgba,
                 .profile = profile_});

    const Palette palette = MakePalette();
    const ByteLease lease = LeaseWholePicture(size.area());
    const auto indices = std::make_unique_for_overwrite<GifPixelType[]>(size.area());
    const auto row = [&](std::size_t y) { return &indices[y * size.width]; };
    const auto read_pass = [&](int first, int step) {
      for (int y = first; y < size.height; y += step) Check(DGifGetLine(gif_, row(y), size.width));
    };
    read_pass(0, frame.Interlace ? 8 : 1);
    for (int step = 8; frame.Interlace && step > 1; step /= 2) read_pass(step / 2, step);
    canvas.PutFrame(frame.Left, frame.Top, size, [&](int y, std::uint8_t* out) {
      for (const GifPixelType index : std::span(row(y), size.width)) {
        out = std::ranges::copy(palette[index], out).out;
      }
    });
  }

 private:
  static int Read(GifFileType* gif, GifByteType* out, int count) {
    auto& self = *static_cast<GifDecoder*>(gif->UserData);
    const int copied = static_cast<int>(self.rest_.copy(reinterpret_cast<char*>(out), count));
    self.rest_.remove_prefix(copied);
    self.past_end_ |= copied < count;
    return copied;
  }

  [[noreturn]] void Fail(int error) const {
    const char* reason = GifErrorString(error);
    RefuseBroken("GIF", past_end_ || error == D_GIF_ERR_EOF_TOO_SOON,
                 reason != nullptr ? reason : "giflib gives no reason");
  }

  void Check(int status) const {
    if (status == GIF_ERROR) Fail(gif_->Error);
  }

  void ReadUpToFrame() {
    while (true) {
      // Some encoders leave stray bytes before the sign of a frame, an extension or the end.
      rest_.remove_prefix(std::min(rest_.find_first_of(",!;"), rest_.size()));
      GifRecordType type = UNDEFINED_RECORD_TYPE;
      Check(DGifGetRecordType(gif_, &type));
      if (type == IMAGE_DESC_RECORD_TYPE) return Check(DGifGetImageDesc(gif_));
      if (type != EXTENSION_RECORD_TYPE) Fail(D_GIF_ERR_NO_IMAG_DSCR);
      ReadExtension();
    }
  }

  // An extension is a series of blocks, each led by its length.
  void ReadExtension() {
    int code = 0;
    GifByteType* block = nullptr;
    Check(DGifGetExtension(gif_, &code, &block));
    if (block == nullptr) return;
    if (code == GRAPHICS_EXT_FUNC_CODE) DGifExtensionToGCB(block[0], block + 1, &control_);
    const bool is_profile =
        code == APPLICATION_EXT_FUNC_CODE && Chars(block + 1, block[0]) == "ICCRGBG1012";
    while (true) {
      Check(DGifGetExtensionNext(gif_, &block));
      if (block == nullptr) return;
      if (is_profile) profile_ += Chars(block + 1, block[0]);
    }
  }

  // giflib fails unless a frame's last block is whole and an empty one follows, even when it has
  // every pixel. Ending the blocks where the file does leaves only missing pixels to fail on.
  void CloseCutFrame() {
    std::size_t last = 0;
    for (std::size_t next = 0; next < rest_.size(); next += 1 + Unsigned(rest_)[next]) {
      if (rest_[next] == 0) return;
      last = next;
    }
    past_end_ = true;
    closed_frame_ = std::string(rest_) + '\0';
    if (!rest_.empty()) closed_frame_[last] = static_cast<char>(rest_.size() - last - 1);
    rest_ = closed_frame_;
  }

  Palette MakePalette() const {
    const ColorMapObject* map = gif_->Image.ColorMap ? gif_->Image.ColorMap : gif_->SColorMap;
    if (map == nullptr) Fail(D_GIF_ERR_NO_COLOR_MAP);
    Palette palette;
    for (int i = 0; i < 256; ++i) {
      const GifColorType color = i < map->ColorCount ? map->Colors[i] : GifColorType{};
      const std::uint8_t alpha = i == control_.TransparentColor ? 0 : 255;
      palette[i] = {color.Red, color.Green, color.Blue, alpha};
    }
    return palette;
  }

  std::string_view rest_;
  std::string closed_frame_;
  bool past_end_ = false;
  GifFileType* gif_ = nullptr;
  GraphicsControlBlock control_{.TransparentColor = NO_TRANSPARENT_COLOR};
  std::string profile_;
};

}  // namespace

bool IsGif(std::string_view bytes) {
  return bytes.starts_with("GIF87a") || bytes.starts_with("GIF89a");
}

void DecodeGif(std::string_view bytes, Canvas& canvas) { GifDecoder(bytes).Decode(canvas); }

}  // namespace joist::image
