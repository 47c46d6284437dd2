#include "scanner.h"

#ifdef SINGABLE_X86
#include <immintrin.h>

BEGIN_TARGET("avx2,fma,f16c")
#include "half_dots.h"
#include "int8_dots.h"

namespace singable {
namespace {

struct Avx2 {
  using Vector = __m256;
  using Words = __m256i;
  using Sums = Words;
  static constexpr int kLanes = 8, kWidth = 2, kRows = 4;
  static constexpr bool kPairsSaturate = true;

  static Vector splat(float value) { return _mm256_set1_ps(value); }
  static Vector load(const float* from) { return _mm256_loadu_ps(from); }
  static void store(float* to, Vector v) { _mm256_storeu_ps(to, v); }
  static Vector maximum(Vector a, Vector b) { return _mm256_max_ps(a, b); }
  static Vector multiply(Vector a, Vector b) { return _mm256_mul_ps(a, b); }
  static Vector multiply_add(Vector a, Vector b, Vector c) { return _mm256_fmadd_ps(a, b, c); }

  static float sum(Vector v) {
    const __m128 four = _mm_add_ps(_mm256_castps256_ps128(v), _mm256_extractf128_ps(v, 1));
    const __m128 two = _mm_add_ps(four, _mm_movehl_ps(four, four));
    return _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)));
  }

  static void prefetch(std::uintptr_t address) {
    _mm_prefetch(reinterpret_cast<const char*>(address), _MM_HINT_T1);
  }

  // AVX2 cannot mask a load by bytes, and the last line may end where a memory map does.
  static Words load_short(const char* from, int count) {
    Words bytes = _mm256_setzero_si256();
    std::memcpy(&bytes, from, count);
    return bytes;
  }

  static Vector load_halves(const char* from, int count) {
    return _mm256_cvtph_ps(count == kLanes ? _mm_loadu_si128(reinterpret_cast<const __m128i*>(from))
                                           : _mm256_castsi256_si128(load_short(from, 2 * count)));
  }

  static Vector load_unsigned(const char* from, int count) {
    const Words bytes = count == 4 * kLanes ? load_words(from) : load_short(from, count);
    return _mm256_castsi256_ps(_mm256_xor_si256(bytes, _mm256_set1_epi8(-128)));
  }

  static Words load_words(const void* from) {
    return _mm256_loadu_si256(static_cast<const Words*>(from));
  }

  static Words splat_word(std::int32_t word) { return _mm256_set1_epi32(word); }
  static Vector to_floats(Words words) { return _mm256_cvtepi32_ps(words); }

  static Words dot_add(Words sums, Words unsigned_bytes, Words signed_bytes) {
    const Words pairs = _mm256_maddubs_epi16(unsigned_bytes, signed_bytes);
    return _mm256_add_epi32(sums, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
  }

  static void transpose(Vector* rows) {
    Vector a[8], b[8];
    UNROLL for (int i = 0; i < 8; i += 2) {
      a[i] = _mm256_unpacklo_ps(rows[i], rows[i + 1]);
      a[i + 1] = _mm256_unpackhi_ps(rows[i], rows[i + 1]);
    }
    UNROLL for (int i = 0; i < 8; i += 4) {
      b[i] = _mm256_shuffle_ps(a[i], a[i + 2], 0x44);
      b[i + 1] = _mm256_shuffle_ps(a[i], a[i + 2], 0xee);
      b[i + 2] = _mm256_shuffle_ps(a[i + 1], a[i + 3], 0x44);
      b[i + 3] = _mm256_shuffle_ps(a[i + 1], a[i + 3], 0xee);
    }
    UNROLL for (int i = 0; i < 4; ++i) {
      rows[i] = _mm256_permute2f128_ps(b[i], b[i + 4], 0x20);
      rows[i + 4] = _mm256_permute2f128_ps(b[i], b[i + 4], 0x31);
    }
  }
};

}  // namespace
}  // namespace singable
END_TARGET

std::unique_ptr<singable::Scanner> singable::avx2_scanner(const Problem& problem) {
  return make_scanner<Avx2, Int8Dots<Avx2>>(problem);
}
#endif
