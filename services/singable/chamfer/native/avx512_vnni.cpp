#include "scanner.h"

#ifdef SINGABLE_X86
#include <immintrin.h>

BEGIN_TARGET("avx2,fma,f16c,avx512f,avx512bw,avx512vnni")
#include "avx512.h"
#include "int8_dots.h"

namespace singable {
namespace {

struct Avx512Vnni : Avx512 {
  static constexpr bool kShortSums = false;

#if defined(__GNUC__) && !defined(__clang__)
  // GCC's __m512i has 64-bit lanes. Sums of that type are copied twice at every step.
  using Sums = std::int32_t __attribute__((vector_size(64)));
#endif

  static Sums dot_add(Sums sums, Words unsigned_bytes, Words signed_bytes) {
    return Sums(_mm512_dpbusd_epi32(Words(sums), unsigned_bytes, signed_bytes));
  }
};

}  // namespace
}  // namespace singable
END_TARGET

std::unique_ptr<singable::Scanner> singable::avx512_vnni_scanner(const Problem& problem) {
  if (!problem.is_int8) return avx512_scanner(problem);
  return std::make_unique<TiledScanner<Avx512Vnni, Int8Dots<Avx512Vnni>>>(problem);
}
#endif
