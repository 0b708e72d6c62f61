#pragma once

// The file formats. Each Is function looks only at the signature. Each decoder delivers the first
// frame to the canvas or throws Rejected. Encoders throw Error.

#include <string>
#include <string_view>

#include "joist/base/rejection.h"
#include "joist/image/canvas.h"
#include "joist/image/pixels.h"
#include "joist/image/plane.h"

namespace joist::image {

bool IsJpeg(std::string_view bytes);
void DecodeJpeg(std::string_view bytes, Canvas& canvas);
std::string EncodeJpeg(const Pixels& pixels, int quality);
std::string EncodeJpeg(Ycc420 planes, int quality);

bool IsPng(std::string_view bytes);
void DecodePng(std::string_view bytes, Canvas& canvas);
std::string EncodePng(const Pixels& pixels);

bool IsWebp(std::string_view bytes);
void DecodeWebp(std::string_view bytes, Canvas& canvas);
std::string EncodeWebp(const Pixels& pixels, int quality);

bool IsAvif(std::string_view bytes);
void DecodeAvif(std::string_view bytes, Canvas& canvas);

bool IsGif(std::string_view bytes);
void DecodeGif(std::string_view bytes, Canvas& canvas);

bool IsTiff(std::string_view bytes);
void DecodeTiff(std::string_view bytes, Canvas& canvas);

// The two readers accept only what the encoders here write.
bool IsNpy(std::string_view bytes);
std::string EncodeNpy(const Pixels& pixels);
OrRejection<Pixels> ReadNpy(std::string_view bytes);

bool IsTorch(std::string_view bytes);
std::string EncodeTorch(const Pixels& pixels);
OrRejection<Pixels> ReadTorch(std::string_view bytes);

}  // namespace joist::image
