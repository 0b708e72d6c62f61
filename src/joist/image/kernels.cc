#include "joist/image/kernels.h"

#include <cstring>

#include "joist/image/plane.h"

// Vectors are one block at most, so AVX-512 and SVE would add only compile time.
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_AVX3 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2 | HWY_ALL_SVE)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "joist/image/kernels.cc"
#include <hwy/foreach_target.h>  // Includes this file again for each instruction set.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace joist::image::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using U8 = hn::CappedTag<std::uint8_t, kBlock>;
using U16 = hn::Repartition<std::uint16_t, U8>;
using I16 = hn::Repartition<std::int16_t, U8>;
using I32 = hn::Repartition<std::int32_t, U8>;
constexpr int kLanes = hn::MaxLanes(U8());

// Bytes are widened by taking the even and the odd ones apart, which needs no shuffle and so
// keeps the same order on every processor.
HWY_INLINE hn::Vec<I16> EvenBytes(auto bytes) {
  return hn::And(hn::BitCast(I16(), bytes), hn::Set(I16(), 0xFF));
}

HWY_INLINE hn::Vec<I16> OddBytes(auto bytes) {
  return hn::BitCast(I16(), hn::ShiftRight<8>(hn::BitCast(U16(), bytes)));
}

HWY_INLINE hn::Vec<U8> ClampAndJoin(hn::Vec<I16> even, hn::Vec<I16> odd) {
  const auto zero = hn::Zero(I16());
  const auto most = hn::Set(I16(), 255);
  return hn::BitCast(
      U8(), hn::Or(hn::Clamp(even, zero, most), hn::ShiftLeft<8>(hn::Clamp(odd, zero, most))));
}

// In each 32 bits, the low half of `low` and the high half of `high`.
HWY_INLINE hn::Vec<I16> JoinHalves(hn::Vec<I32> low, hn::Vec<I32> high) {
  return hn::OddEven(hn::BitCast(I16(), high), hn::BitCast(I16(), low));
}

HWY_INLINE hn::Vec<I16> JoinSums(hn::Vec<I32> low, hn::Vec<I32> high) {
  return JoinHalves(hn::ShiftRight<kWeightBits>(low), hn::ShiftLeft<16 - kWeightBits>(high));
}

// Takes two rows a step, so that one multiply-add applies two weights. Sum N is for byte N of
// each 32 bits.
HWY_INLINE hn::Vec<U8> SumColumn(const std::uint8_t* in, std::ptrdiff_t stride, Window window) {
  auto sum0 = hn::Set(I32(), 1 << (kWeightBits - 1));
  auto sum1 = sum0;
  auto sum2 = sum0;
  auto sum3 = sum0;
  for (int i = 0; i < window.count; i += 2, in += 2 * stride) {
    std::int32_t pair;
    std::memcpy(&pair, window.weights + i, sizeof(pair));
    const auto weights = hn::BitCast(I16(), hn::Set(I32(), pair));
    const auto upper = hn::BitCast(I32(), hn::LoadU(U8(), in));
    const auto lower = hn::BitCast(I32(), hn::LoadU(U8(), in + stride));
    const auto front = JoinHalves(upper, hn::ShiftLeft<16>(lower));
    const auto back = JoinHalves(hn::ShiftRight<16>(upper), lower);
    sum0 = hn::Add(sum0, hn::WidenMulPairwiseAdd(I32(), EvenBytes(front), weights));
    sum1 = hn::Add(sum1, hn::WidenMulPairwiseAdd(I32(), OddBytes(front), weights));
    sum2 = hn::Add(sum2, hn::WidenMulPairwiseAdd(I32(), EvenBytes(back), weights));
    sum3 = hn::Add(sum3, hn::WidenMulPairwiseAdd(I32(), OddBytes(back), weights));
  }
  return ClampAndJoin(JoinSums(sum0, sum2), JoinSums(sum1, sum3));
}

void SumRows(std::span<const Window> windows, Rows in, int in_first, int width, Rows out) {
  for (const Window window : windows) {
    const std::uint8_t* top = in.data + (window.first - in_first) * in.stride;
    for (int x = 0; x < width; x += kLanes) {
      hn::StoreU(SumColumn(top + x, in.stride, window), U8(), out.data + x);
    }
    out.data += out.stride;
  }
}

// Transposes 16 rows of one vector each. Interleaving row i with row i + 8, four times over,
// transposes every 16 x 16 square.
HWY_INLINE void TransposeSquares(Rows in, Rows out) {
  hn::Vec<U8> rows[16];
  hn::Vec<U8> mixed[16];
  HWY_UNROLL(16)
  for (int i = 0; i < 16; ++i) rows[i] = hn::LoadU(U8(), in.data + i * in.stride);
  HWY_UNROLL(4)
  for (int round = 0; round < 4; ++round) {
    HWY_UNROLL(8)
    for (int i = 0; i < 8; ++i) {
      mixed[2 * i] = hn::InterleaveLower(U8(), rows[i], rows[i + 8]);
      mixed[2 * i + 1] = hn::InterleaveUpper(U8(), rows[i], rows[i + 8]);
    }
    HWY_UNROLL(16)
    for (int i = 0; i < 16; ++i) rows[i] = mixed[i];
  }
  const hn::BlockDFromD<U8> square;
  HWY_UNROLL(16)
  for (int i = 0; i < 16; ++i) {
    hn::StoreU(hn::ExtractBlock<0>(rows[i]), square, out.data + i * out.stride);
    if constexpr (kLanes == 32) {
      hn::StoreU(hn::ExtractBlock<kLanes / 32>(rows[i]), square, out.data + (i + 16) * out.stride);
    }
  }
}

void Transpose(Rows in, Size size, Rows out) {
  for (int x = 0; x < size.width; x += kLanes) {
    for (int y = 0; y < size.height; y += 16) {
      TransposeSquares({in.data + y * in.stride + x, in.stride},
                       {out.data + x * out.stride + y, out.stride});
    }
  }
}

void InterleaveRgb(const std::uint8_t* red, const std::uint8_t* green, const std::uint8_t* blue,
                   int width, std::uint8_t* rgb) {
  for (int x = 0; x < width; x += kLanes) {
    hn::StoreInterleaved3(hn::LoadU(U8(), red + x), hn::LoadU(U8(), green + x),
                          hn::LoadU(U8(), blue + x), U8(), rgb + 3 * x);
  }
}

// One of R, G and B, computed with six fractional bits.
HWY_INLINE hn::Vec<I16> MixChannel(hn::Vec<I16> luma, hn::Vec<I16> cb, hn::Vec<I16> cr,
                                   double cb_share, double cr_share) {
  auto sum = hn::Add(hn::ShiftLeft<6>(luma), hn::Set(I16(), 32));
  const auto blue = hn::ShiftLeft<7>(hn::Sub(cb, hn::Set(I16(), 128)));
  const auto red = hn::ShiftLeft<7>(hn::Sub(cr, hn::Set(I16(), 128)));
  if (cb_share != 0)
    sum = hn::Add(sum, hn::MulFixedPoint15(blue, hn::Set(I16(), cb_share * 16384)));
  if (cr_share != 0) sum = hn::Add(sum, hn::MulFixedPoint15(red, hn::Set(I16(), cr_share * 16384)));
  return hn::ShiftRight<6>(sum);
}

HWY_INLINE hn::Vec<U8> MixChannel(hn::Vec<U8> luma, hn::Vec<U8> cb, hn::Vec<U8> cr, double cb_share,
                                  double cr_share) {
  return ClampAndJoin(MixChannel(EvenBytes(luma), EvenBytes(cb), EvenBytes(cr), cb_share, cr_share),
                      MixChannel(OddBytes(luma), OddBytes(cb), OddBytes(cr), cb_share, cr_share));
}

void YccToRgb(const std::uint8_t* luma, const std::uint8_t* cb, const std::uint8_t* cr, int width,
              std::uint8_t* rgb) {
  for (int x = 0; x < width; x += kLanes) {
    const auto y = hn::LoadU(U8(), luma + x);
    const auto b = hn::LoadU(U8(), cb + x);
    const auto r = hn::LoadU(U8(), cr + x);
    hn::StoreInterleaved3(MixChannel(y, b, r, 0, 1.402), MixChannel(y, b, r, -0.344136, -0.714136),
                          MixChannel(y, b, r, 1.772, 0), U8(), rgb + 3 * x);
  }
}

// MultiplyBytes in each lane.
HWY_INLINE hn::Vec<I16> MultiplyLanes(hn::Vec<I16> a, hn::Vec<I16> b) {
  const auto product = hn::Add(hn::BitCast(U16(), hn::Mul(a, b)), hn::Set(U16(), 128));
  return hn::BitCast(I16(), hn::MulHigh(product, hn::Set(U16(), 257)));
}

HWY_INLINE hn::Vec<U8> LanesOnWhite(hn::Vec<U8> value, hn::Vec<U8> alpha) {
  const auto ink = hn::Not(value);
  return hn::Not(ClampAndJoin(MultiplyLanes(EvenBytes(ink), EvenBytes(alpha)),
                              MultiplyLanes(OddBytes(ink), OddBytes(alpha))));
}

void FlattenOnWhite(const std::uint8_t* rgba, int width, std::uint8_t* rgb) {
  int x = 0;
  for (; x + kLanes <= width; x += kLanes) {
    hn::Vec<U8> red, green, blue, alpha;
    hn::LoadInterleaved4(U8(), rgba + 4 * x, red, green, blue, alpha);
    hn::StoreInterleaved3(LanesOnWhite(red, alpha), LanesOnWhite(green, alpha),
                          LanesOnWhite(blue, alpha), U8(), rgb + 3 * x);
  }
  for (; x < width; ++x) {
    for (int c = 0; c < 3; ++c) rgb[3 * x + c] = OnWhite(rgba[4 * x + c], rgba[4 * x + 3]);
  }
}

}  // namespace joist::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace joist::image {

HWY_EXPORT(SumRows);
HWY_EXPORT(Transpose);
HWY_EXPORT(InterleaveRgb);
HWY_EXPORT(YccToRgb);
HWY_EXPORT(FlattenOnWhite);

void SumRows(std::span<const Window> windows, Rows in, int in_first, int width, Rows out) {
  HWY_DYNAMIC_DISPATCH(SumRows)(windows, in, in_first, width, out);
}

void Transpose(Rows in, Size size, Rows out) { HWY_DYNAMIC_DISPATCH(Transpose)(in, size, out); }

void InterleaveRgb(const std::uint8_t* red, const std::uint8_t* green, const std::uint8_t* blue,
                   int width, std::uint8_t* rgb) {
  HWY_DYNAMIC_DISPATCH(InterleaveRgb)(red, green, blue, width, rgb);
}

void YccToRgb(const std::uint8_t* luma, const std::uint8_t* cb, const std::uint8_t* cr, int width,
              std::uint8_t* rgb) {
  HWY_DYNAMIC_DISPATCH(YccToRgb)(luma, cb, cr, width, rgb);
}

void FlattenOnWhite(const std::uint8_t* rgba, int width, std::uint8_t* rgb) {
  HWY_DYNAMIC_DISPATCH(FlattenOnWhite)(rgba, width, rgb);
}

}  // namespace joist::image
#endif
