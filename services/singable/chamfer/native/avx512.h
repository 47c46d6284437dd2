// The vector operations of both AVX-512 kernels.
#pragma once

namespace singable {
namespace {

struct Avx512 {
  using Vector = __m512;
  using Words = __m512i;
  using Sums = Words;
  static constexpr int kLanes = 16, kWidth = 3, kRows = 8;
  static constexpr bool kPairsSaturate = true;

  static Vector splat(float value) { return _mm512_set1_ps(value); }
  static Vector load(const float* from) { return _mm512_loadu_ps(from); }
  static void store(float* to, Vector v) { _mm512_storeu_ps(to, v); }
  static Vector maximum(Vector a, Vector b) { return _mm512_max_ps(a, b); }
  static Vector multiply(Vector a, Vector b) { return _mm512_mul_ps(a, b); }
  static Vector multiply_add(Vector a, Vector b, Vector c) { return _mm512_fmadd_ps(a, b, c); }
  static float sum(Vector v) { return _mm512_reduce_add_ps(v); }

  static void prefetch(std::uintptr_t address) {
    _mm_prefetch(reinterpret_cast<const char*>(address), _MM_HINT_T1);
  }

  static Words load_bytes(const char* from, int count) {
    return _mm512_maskz_loadu_epi8(~std::uint64_t{0} >> (64 - count), from);
  }

  static Vector load_halves(const char* from, int count) {
    return _mm512_cvtph_ps(_mm512_castsi512_si256(load_bytes(from, 2 * count)));
  }

  static Vector load_unsigned(const char* from, int count) {
    return _mm512_castsi512_ps(_mm512_xor_si512(load_bytes(from, count), _mm512_set1_epi8(-128)));
  }

  static Words splat_word(std::int32_t word) { return _mm512_set1_epi32(word); }
  static Words load_words(const float* from) { return _mm512_loadu_si512(from); }
  static Vector to_floats(Words words) { return _mm512_cvtepi32_ps(words); }

  static Words dot_add(Words sums, Words unsigned_bytes, Words signed_bytes) {
    const Words pairs = _mm512_maddubs_epi16(unsigned_bytes, signed_bytes);
    return _mm512_add_epi32(sums, _mm512_madd_epi16(pairs, _mm512_set1_epi16(1)));
  }

  static void transpose(Vector* rows) {
    Vector a[16], b[16];
    UNROLL for (int i = 0; i < 16; i += 2) {
      a[i] = _mm512_unpacklo_ps(rows[i], rows[i + 1]);
      a[i + 1] = _mm512_unpackhi_ps(rows[i], rows[i + 1]);
    }
    UNROLL for (int i = 0; i < 16; i += 4) {
      b[i] = _mm512_shuffle_ps(a[i], a[i + 2], 0x44);
      b[i + 1] = _mm512_shuffle_ps(a[i], a[i + 2], 0xee);
      b[i + 2] = _mm512_shuffle_ps(a[i + 1], a[i + 3], 0x44);
      b[i + 3] = _mm512_shuffle_ps(a[i + 1], a[i + 3], 0xee);
    }
    UNROLL for (int i = 0; i < 4; ++i) {
      const Vector top_even = _mm512_shuffle_f32x4(b[i], b[i + 4], 0x88);
      const Vector top_odd = _mm512_shuffle_f32x4(b[i], b[i + 4], 0xdd);
      const Vector bottom_even = _mm512_shuffle_f32x4(b[i + 8], b[i + 12], 0x88);
      const Vector bottom_odd = _mm512_shuffle_f32x4(b[i + 8], b[i + 12], 0xdd);
      rows[i] = _mm512_shuffle_f32x4(top_even, bottom_even, 0x88);
      rows[i + 4] = _mm512_shuffle_f32x4(top_odd, bottom_odd, 0x88);
      rows[i + 8] = _mm512_shuffle_f32x4(top_even, bottom_even, 0xdd);
      rows[i + 12] = _mm512_shuffle_f32x4(top_odd, bottom_odd, 0xdd);
    }
  }
};

}  // namespace
}  // namespace singable
