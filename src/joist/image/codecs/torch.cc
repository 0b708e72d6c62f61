// torch.save's format: an uncompressed zip file that holds a pickle and the tensor's storage.

#include <libdeflate.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "joist/image/bytes.h"
#include "joist/image/causes.h"
#include "joist/image/codecs/codecs.h"
#include "joist/image/limits.h"

namespace joist::image {
namespace {

constexpr std::string_view kEntrySignature = "PK\x03\x04";
constexpr std::string_view kPickleName = "archive/data.pkl";
constexpr std::string_view kStorageName = "archive/data/0";
constexpr std::size_t kEntryHeaderBytes = 30;  // Before the name and the extra field.
constexpr std::size_t kAlignment = 64;         // What torch.load(mmap=True) expects of contents.

std::size_t Align(std::size_t offset) {
  return (offset + kAlignment - 1) / kAlignment * kAlignment;
}

// Builds a zip file whose entries are stored and aligned, which libarchive cannot do.
class AlignedZip {
 public:
  explicit AlignedZip(std::size_t expected_bytes) { bytes_.reserve(expected_bytes); }

  void Add(std::string_view name, std::string_view contents) {
    constexpr std::uint16_t kVersion = 20;
    constexpr std::uint16_t kFirstOf1980 = 0x21;
    // Version needed, flags, method, time, date, checksum, both sizes and the name's length.
    const std::string fields = Little16(kVersion) + std::string(6, '\0') + Little16(kFirstOf1980) +
                               Little32(libdeflate_crc32(0, contents.data(), contents.size())) +
                               Little32(contents.size()) + Little32(contents.size()) +
                               Little16(name.size());
    directory_ += "PK\x01\x02" + Little16(kVersion) + fields + std::string(12, '\0');
    directory_.append(Little32(bytes_.size())).append(name);
    ++entries_;

    // The padding is an extra field, of four bytes at least.
    const std::size_t unpadded = bytes_.size() + kEntryHeaderBytes + name.size() + 4;
    const std::size_t padding = Align(unpadded) - unpadded;
    bytes_.append(kEntrySignature).append(fields).append(Little16(4 + padding)).append(name);
    bytes_.append("FB").append(Little16(padding)).append(padding, '\0').append(contents);
  }

  std::string Finish() && {
    const std::string end = "PK\x05\x06" + Little32(0) + Little16(entries_) + Little16(entries_) +
                            Little32(directory_.size()) + Little32(bytes_.size()) + Little16(0);
    return std::move(bytes_.append(directory_).append(end));
  }

 private:
  std::string bytes_;
  std::string directory_;
  int entries_ = 0;
};

// Pieces of pickle protocol 2.
std::string Global(const std::string& module, const std::string& name) {
  return "c" + module + "\n" + name + "\n";
}
std::string Text(const std::string& text) { return "X" + Little32(text.size()) + text; }
std::string Integer(std::int64_t value) { return "J" + Little32(value); }
std::string Tuple(const std::string& items) { return "(" + items + "t"; }
std::string Call(const std::string& function, const std::string& arguments) {
  return function + Tuple(arguments) + "R";
}

// _rebuild_tensor_v2(storage, offset, shape, strides, requires_grad, backward_hooks)
std::string Pickle(Size size) {
  const std::string storage = Tuple(Text("storage") + Global("torch", "FloatStorage") + Text("0") +
                                    Text("cpu") + Integer(3 * size.area())) +
                              "Q";
  const std::string shape = Tuple(Integer(3) + Integer(size.height) + Integer(size.width));
  const std::string strides = Tuple(Integer(size.area()) + Integer(size.width) + Integer(1));
  const std::string no = "\x89";
  const std::string hooks = Call(Global("collections", "OrderedDict"), "");
  return "\x80\x02" +
         Call(Global("torch._utils", "_rebuild_tensor_v2"),
              storage + Integer(0) + shape + strides + no + hooks) +
         ".";
}

}  // namespace

bool IsTorch(std::string_view bytes) { return bytes.starts_with(kEntrySignature); }

std::string EncodeTorch(const Pixels& pixels) {
  static_assert(std::endian::native == std::endian::little);
  std::array<float, 256> unit;
  for (int level = 0; level < 256; ++level) unit[level] = static_cast<float>(level) / 255;
  const std::size_t area = pixels.size.area();
  const auto values = std::make_unique_for_overwrite<float[]>(3 * area);
  for (std::size_t channel = 0; channel < 3; ++channel) {
    for (std::size_t i = 0; i < area; ++i) {
      values[channel * area + i] = unit[pixels.rgb[3 * i + channel]];
    }
  }
  const std::string_view storage = Chars(values.get(), 3 * area * sizeof(float));

  AlignedZip zip(storage.size() + 1024);
  zip.Add(kPickleName, Pickle(pixels.size));
  zip.Add(kStorageName, storage);
  zip.Add("archive/byteorder", "little");
  zip.Add("archive/version", "3\n");
  return std::move(zip).Finish();
}

// Picks out the shape and the values, and checks all else by encoding them again.
OrRejection<Pixels> ReadTorch(std::string_view bytes) {
  const auto foreign = [] {
    return Reject(kCorruptImage,
                  "the torch data is damaged, or is not an image as Joist writes it");
  };
  const std::string before_height = "(" + Integer(3) + "J";
  const std::size_t shape = bytes.find(before_height);
  const std::size_t name = bytes.find(kStorageName);
  if (shape == std::string_view::npos || name == std::string_view::npos) return foreign();
  const auto side = [&](std::size_t offset) -> int {
    const auto value = ReadInteger<std::uint32_t>(bytes, offset, std::endian::little);
    return std::clamp<std::uint32_t>(value.value_or(1), 1, kMaxSide);
  };
  const std::size_t height_at = shape + before_height.size();
  const Size size{side(height_at + Integer(0).size()), side(height_at)};
  const std::size_t area = size.area();
  const std::size_t start = Align(name + kStorageName.size() + 4);
  if (start + 3 * area * sizeof(float) > bytes.size()) {
    return Reject(kTruncated, "the torch data ends before the last pixel");
  }

  Pixels pixels(size);
  for (std::size_t i = 0; i < 3 * area; ++i) {
    float value;
    std::memcpy(&value, &bytes[start + i * sizeof(value)], sizeof(value));
    pixels.rgb[i % area * 3 + i / area] = static_cast<std::uint8_t>(std::lrint(value * 255));
  }
  if (EncodeTorch(pixels) != bytes) return foreign();
  return pixels;
}

}  // namespace joist::image
