// What the binding, the threads and the kernels share. No Python, and no SIMD.
#pragma once

// The kernels' standard headers are all here, so that they are read before any BEGIN_TARGET:
// otherwise the linker could keep an AVX copy of a function that every processor runs.
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#if (defined(__x86_64__) || defined(_M_X64)) && !defined(_M_ARM64EC)
#define SINGABLE_X86 1
#include <xmmintrin.h>
#endif

// Code between BEGIN_TARGET and END_TARGET may use the named extensions. MSVC needs no permission.
#define PRAGMA(text) _Pragma(#text)
#if defined(__clang__)
#define BEGIN_TARGET(names) \
  PRAGMA(clang attribute push(__attribute__((target(names))), apply_to = function))
#define END_TARGET PRAGMA(clang attribute pop)
#define UNROLL PRAGMA(unroll)
#elif defined(__GNUC__)
#define BEGIN_TARGET(names) PRAGMA(GCC push_options) PRAGMA(GCC target(names))
#define END_TARGET PRAGMA(GCC pop_options)
#define UNROLL PRAGMA(GCC unroll 16)
// GCC 12 warns about the deliberately undefined operands inside its own AVX-512 intrinsics.
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#else
#define BEGIN_TARGET(names)
#define END_TARGET
#define UNROLL
#endif

// For the inner loops, which need every register: inlined, GCC spills their pointers.
#ifdef _MSC_VER
#define NOINLINE __declspec(noinline)
#define INLINE __forceinline
#else
#define NOINLINE __attribute__((noinline))
#define INLINE inline __attribute__((always_inline))
#endif

// Left alone, GCC gathers all the products of a step before it adds any, and runs out of registers.
#if defined(__GNUC__) && !defined(__clang__)
#define KEEP_IN_REGISTER(vector) __asm__ volatile("" : "+v"(vector))
#else
#define KEEP_IN_REGISTER(vector)
#endif

namespace singable {

using std::int64_t;

// Keeps the dot product of two int8 rows inside an int32.
constexpr int64_t kMaxDim = 65536;

inline std::int32_t read_word(const void* from) {
  std::int32_t word;
  std::memcpy(&word, from, sizeof word);
  return word;
}

// Song s is rows offsets[s] to offsets[s + 1]; row i means vectors[i] * scales[i].
struct Packed {
  const void* vectors;
  const float* scales;
  const float* weights;
  std::vector<int64_t> offsets;
  // For a subset of songs: each one's first row. The offsets then only count their lines.
  std::vector<int64_t> starts;

  int64_t first_row(int64_t song) const { return starts.empty() ? offsets[song] : starts[song]; }
  int64_t count() const { return static_cast<int64_t>(offsets.size()) - 1; }
  int64_t lines() const { return offsets.back() - offsets.front(); }
};

struct Problem {
  Packed queries, songs;
  int64_t dim;
  bool is_int8;  // or else fp16
  // (queries, songs). The entries of a query or a song with no lines are left as they are.
  float *forward, *backward;

  int64_t line_bytes() const { return is_int8 ? dim : 2 * dim; }
};

// Holds the queries in the form that one kernel wants. Threads share it.
class Scanner {
 public:
  virtual ~Scanner() = default;
  virtual void scan(int64_t first_song, int64_t end_song) const = 0;
};

// Rows of 4-bit values, `width` bytes each, and a query of twice as many.
struct Sketches {
  const std::uint8_t* rows;
  const std::int8_t* query;
  int64_t count, width;
  std::int32_t* scores;
};

constexpr int64_t kSketchWidthStep = 16;

void portable_sketches(const Sketches&, int64_t first_row, int64_t end_row);
std::unique_ptr<Scanner> portable_scanner(const Problem&);
#ifdef SINGABLE_X86
void avx2_sketches(const Sketches&, int64_t first_row, int64_t end_row);
std::unique_ptr<Scanner> avx2_scanner(const Problem&);
std::unique_ptr<Scanner> avx512_scanner(const Problem&);
std::unique_ptr<Scanner> avx512_vnni_scanner(const Problem&);
#endif

struct Kernel {
  const char* name;
  std::unique_ptr<Scanner> (*prepare)(const Problem&);
  void (*scan_sketches)(const Sketches&, int64_t first_row, int64_t end_row);
};

// Those that this processor and its operating system can run, fastest first.
std::vector<Kernel> usable_kernels();

void scan_in_parallel(const Problem&, const Kernel&, int64_t max_threads);
void scan_in_parallel(const Sketches&, const Kernel&, int64_t max_threads);

}  // namespace singable
