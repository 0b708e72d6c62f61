#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>
#include <span>
#include <utility>
#include <vector>

// jpeglib.h needs <cstdio> before it, and jerror.h needs jpeglib.h.
#include <jpeglib.h>

#include <jerror.h>

#include "joist/base/format.h"
#include "joist/image/bytes.h"
#include "joist/image/codecs/codecs.h"
#include "joist/image/codecs/huffman_scan.h"
#include "joist/image/codecs/progressive_scans.h"
#include "joist/image/limits.h"
#include "joist/image/rejected.h"

namespace joist::image {
namespace {

// Each scan may visit every block for a few bytes of input. Encoders write about ten.
constexpr int kMaxScans = 100;
constexpr int kExifMarker = JPEG_APP0 + 1;
constexpr int kProfileMarker = JPEG_APP0 + 2;
constexpr std::string_view kProfilePrefix{"ICC_PROFILE\0", 12};

// Reads one file. libjpeg's object is not reused, because it would lend one file's tables to a
// later file that lacks its own.
class JpegDecoder {
 public:
  explicit JpegDecoder(std::string_view bytes) {
    info_.client_data = this;
    info_.err = jpeg_std_error(&errors_);
    errors_.error_exit = [](j_common_ptr info) { Of(info).Fail(); };
    errors_.emit_message = [](j_common_ptr info, int) { Of(info).JudgeMessage(); };
    jpeg_create_decompress(&info_);
    jpeg_mem_src(&info_, Unsigned(bytes), bytes.size());
    for (const int marker : {kExifMarker, kProfileMarker}) {
      jpeg_set_marker_processor(&info_, marker, [](j_decompress_ptr info) -> boolean {
        Of(info).ReadMetadata();
        return TRUE;
      });
    }
  }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;
  ~JpegDecoder() { jpeg_destroy_decompress(&info_); }

  // Stops at the last pixel: whatever follows it, or fails to, does not matter. False, before the
  // first pixel, if a progressive scan has a flaw. Another decoder is then to try `again`.
  bool Decode(Canvas& canvas, bool again) {
    jpeg_read_header(&info_, TRUE);
    const Size size{static_cast<int>(info_.image_width), static_cast<int>(info_.image_height)};
    if (!again) canvas.Open({size, OutputLayout(), Orientation::FromExif(exif_), JoinProfile()});

    info_.raw_data_out = info_.jpeg_color_space == JCS_YCbCr && canvas.takes_planes();
    info_.scale_num = 1;
    info_.scale_denom = canvas.MaxReduction(info_.raw_data_out);
    if (info_.raw_data_out) ShrinkChromaOnStart(canvas.MaxChromaStep());
    info_.do_block_smoothing = FALSE;
    info_.buffered_image = jpeg_has_multiple_scans(&info_);
    if (info_.buffered_image) lease_ = LeaseWholePicture(CoefficientBytes());
    // For a lossless file, this turns scaling and raw output off again.
    jpeg_start_decompress(&info_);
    if (info_.buffered_image && !ReadScans(!again && ProgressiveScans::Suits(info_))) return false;
    const auto scan = HuffmanScan::Suits(info_) ? std::make_unique<HuffmanScan>(info_) : nullptr;
    if (info_.raw_data_out) {
      ReadPlanes(canvas);
    } else {
      ReadRows(canvas);
    }
    // Arithmetic decoding reads zeros past the end of its data with no warning.
    if (info_.arith_code && past_end_) Fail();
    return true;
  }

 private:
  static JpegDecoder& Of(auto* info) { return *static_cast<JpegDecoder*>(info->client_data); }

  [[noreturn]] void Fail() {
    std::array<char, JMSG_LENGTH_MAX> message{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&info_), message.data());
    const bool met_end_marker = info_.unread_marker == JPEG_EOI ||
                                errors_.msg_code == JERR_SOF_NO_SOS ||
                                errors_.msg_code == JERR_NO_IMAGE;
    RefuseBroken("JPEG", past_end_ || met_end_marker, message.data());
  }

  // Where data is missing, libjpeg only warns and makes pixels up.
  void JudgeMessage() {
    switch (errors_.msg_code) {
      case JWRN_JPEG_EOF:  // libjpeg goes on as if the end marker were here.
        past_end_ = true;
        break;
      case JWRN_HIT_MARKER:
      case JWRN_MUST_RESYNC:
      case JWRN_HUFF_BAD_CODE:
      case JWRN_ARITH_BAD_CODE:
        Fail();
      default:
        break;
    }
  }

  // Notes where EXIF and the profile lie in the input. jpeg_save_markers would copy them all.
  void ReadMetadata() {
    jpeg_source_mgr& source = *info_.src;
    const std::string_view rest = Chars(source.next_input_byte, source.bytes_in_buffer);
    const std::size_t length =
        std::max<std::size_t>(2, ReadInteger<std::uint16_t>(rest, 0, std::endian::big).value_or(0));
    if (length > rest.size()) RefuseBroken("JPEG", /*ends_early=*/true, {});
    source.next_input_byte += length;
    source.bytes_in_buffer -= length;

    std::string_view body = rest.substr(2, length - 2);
    if (body.starts_with(kExifPrefix) && exif_.empty()) exif_ = body;
    if (body.starts_with(kProfilePrefix) && body.size() > kProfilePrefix.size() + 2) {
      body.remove_prefix(kProfilePrefix.size());
      const std::size_t number = Unsigned(body)[0];  // The count of parts follows.
      profile_parts_.resize(std::max(profile_parts_.size(), number + 1));
      profile_parts_[number] = body.substr(2);
    }
  }

  std::string JoinProfile() const {
    std::string profile;
    for (const std::string_view part : profile_parts_) profile += part;
    return profile;
  }

  Layout OutputLayout() const {
    if (info_.out_color_space == JCS_GRAYSCALE) return Layout::kGray;
    if (info_.out_color_space == JCS_RGB) return Layout::kRgb;
    if (info_.out_color_space == JCS_CMYK) return Layout::kCmyk;
    RefuseBroken("JPEG", false, Formatted("it has {} channels", info_.num_components));
  }

  std::span<const jpeg_component_info> components() const {
    return {info_.comp_info, static_cast<std::size_t>(info_.num_components)};
  }

  std::size_t CoefficientBytes() const {
    std::size_t bytes = 0;
    for (const auto& component : components()) {
      bytes += sizeof(JBLOCK) * component.width_in_blocks * component.height_in_blocks;
    }
    return bytes;
  }

  // Reads scans until every coefficient is whole. A file cut between two scans draws no warning.
  bool ReadScans(bool own_reader) {
    std::array<bool, MAX_COMPONENTS> seen{};
    const auto is_whole = [&](const jpeg_component_info& component) {
      const int index = component.component_index;
      if (!info_.progressive_mode) return seen[index];
      return std::ranges::count(info_.coef_bits[index], 0) == DCTSIZE2;
    };
    const auto own = own_reader ? std::make_unique<ProgressiveScans>(info_) : nullptr;
    for (int event = JPEG_REACHED_SOS;;) {
      if (own && event == JPEG_REACHED_SOS) own->Begin();
      event = jpeg_consume_input(&info_);
      if (event == JPEG_SUSPENDED) return false;
      if (event == JPEG_REACHED_EOI) RefuseBroken("JPEG", /*ends_early=*/true, {});
      if (info_.input_scan_number > kMaxScans) {
        RefuseBroken("JPEG", false, Formatted("it has over {} scans", kMaxScans));
      }
      if (event != JPEG_SCAN_COMPLETED) continue;
      for (int i = 0; i < info_.comps_in_scan; ++i) {
        seen[info_.cur_comp_info[i]->component_index] = true;
      }
      if (std::ranges::all_of(components(), is_whole)) break;
    }
    jpeg_start_output(&info_, info_.input_scan_number);
    return true;
  }

  PlaneFormat FormatOf(const jpeg_component_info& component) const {
    const int block = component.DCT_v_scaled_size;  // Samples made from 8, each way.
    const double reduction = static_cast<double>(DCTSIZE) / block;
    return {{reduction * info_.max_h_samp_factor / component.h_samp_factor, block < DCTSIZE},
            {reduction * info_.max_v_samp_factor / component.v_samp_factor, block < DCTSIZE},
            component.v_samp_factor * block};
  }

  // libjpeg can scale each plane's inverse DCT apart, but has no setting for it. It works the
  // sizes out in jpeg_start_decompress, then asks its memory manager to realise its arrays, and
  // only then acts on the sizes. So that request is where they can be changed.
  void ShrinkChromaOnStart(double max_step) {
    max_chroma_step_ = max_step;
    realize_arrays_ = std::exchange(info_.mem->realize_virt_arrays, [](j_common_ptr info) {
      Of(info).ShrinkChroma();
      Of(info).realize_arrays_(info);
    });
  }

  void ShrinkChroma() {
    if (!info_.raw_data_out) return;
    for (jpeg_component_info& chroma : std::span(info_.comp_info + 1, 2)) {
      while (chroma.DCT_v_scaled_size > 1) {
        const PlaneFormat format = FormatOf(chroma);
        if (2 * std::max(format.horizontal.step, format.vertical.step) > max_chroma_step_) break;
        chroma.DCT_h_scaled_size = chroma.DCT_v_scaled_size /= 2;
      }
    }
  }

  void ReadPlanes(Canvas& canvas) {
    std::array<PlaneFormat, 3> formats;
    std::ranges::transform(components(), formats.begin(), [&](auto& c) { return FormatOf(c); });
    canvas.BeginPlanes(formats);
    std::array<std::array<JSAMPROW, MAX_SAMP_FACTOR * DCTSIZE>, 3> rows;
    std::array<JSAMPARRAY, 3> planes = {rows[0].data(), rows[1].data(), rows[2].data()};
    while (info_.output_scanline < info_.output_height) {
      for (int plane = 0; plane < 3; ++plane) {
        const Rows next = canvas.NextRows(plane);
        for (int y = 0; y < formats[plane].batch; ++y) rows[plane][y] = next.data + y * next.stride;
      }
      jpeg_read_raw_data(&info_, planes.data(), rows[0].size());
      canvas.CommitPlanes();
    }
  }

  void ReadRows(Canvas& canvas) {
    canvas.BeginReducedRows(static_cast<int>(info_.scale_denom));
    // Adobe's programs store CMYK inverted, and others who write their marker follow them.
    const bool inverted = info_.out_color_space == JCS_CMYK && info_.saw_Adobe_marker;
    std::vector<std::uint8_t> row(info_.output_width * info_.output_components);
    while (info_.output_scanline < info_.output_height) {
      JSAMPROW start = row.data();
      jpeg_read_scanlines(&info_, &start, 1);
      if (inverted) std::ranges::transform(row, row.begin(), std::bit_not<std::uint8_t>());
      canvas.PutRow(row.data());
    }
  }

  ByteLease lease_;
  jpeg_decompress_struct info_{};
  jpeg_error_mgr errors_{};
  double max_chroma_step_ = 0;
  void (*realize_arrays_)(j_common_ptr) = nullptr;
  bool past_end_ = false;
  std::string_view exif_;
  std::vector<std::string_view> profile_parts_;
};

}  // namespace

bool IsJpeg(std::string_view bytes) { return bytes.starts_with("\xFF\xD8\xFF"); }

void DecodeJpeg(std::string_view bytes, Canvas& canvas) {
  const bool done = JpegDecoder(bytes).Decode(canvas, /*again=*/false);
  if (!done) JpegDecoder(bytes).Decode(canvas, /*again=*/true);
}

}  // namespace joist::image
