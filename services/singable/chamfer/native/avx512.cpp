#include "scanner.h"

#ifdef SINGABLE_X86
#include <immintrin.h>

BEGIN_TARGET("avx2,fma,f16c,avx512f,avx512bw")
#include "avx512.h"
#include "half_dots.h"
#include "int8_dots.h"
END_TARGET

std::unique_ptr<singable::Scanner> singable::avx512_scanner(const Problem& problem) {
  return make_scanner<Avx512, Int8Dots<Avx512>>(problem);
}
#endif
