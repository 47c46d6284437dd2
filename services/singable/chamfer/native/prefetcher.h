// Asks for the next tile a little at a time, so that memory is busy while the multipliers are.
#pragma once

#include "scanner.h"

namespace singable {
namespace {

// Into the second-level cache. In assembly, because GCC deletes a loop of prefetch intrinsics.
INLINE void prefetch([[maybe_unused]] std::uintptr_t address) {
#if defined(SINGABLE_X86) && defined(__GNUC__)
  __asm__ volatile("prefetcht1 (%0)" : : "r"(address));
#elif defined(SINGABLE_X86)
  _mm_prefetch(reinterpret_cast<const char*>(address), _MM_HINT_T1);
#endif
}

class Prefetcher {
  static constexpr int64_t kCacheLine = 64;

 public:
  // `fetches` calls of `fetch` cover `lines` lines.
  Prefetcher(const Problem& problem, int64_t end_song, int64_t lines, int64_t fetches)
      : problem_(problem),
        end_song_(end_song),
        bytes_per_fetch_(lines * problem.line_bytes() / std::max<int64_t>(fetches, 1) + 1) {}

  // `line` counts as the offsets do, and lies in `song` or at its end.
  INLINE void seek(int64_t song, int64_t line) {
    const Packed& songs = problem_.songs;
    const auto vectors = reinterpret_cast<std::uintptr_t>(songs.vectors);
    const int64_t shift = songs.first_row(song) - songs.offsets[song];
    song_ = song;
    address_ = vectors + (line + shift) * problem_.line_bytes();
    // Only the songs of a subset lie apart.
    const int64_t end = songs.offsets[songs.starts.empty() ? end_song_ : song + 1];
    end_ = vectors + (end + shift) * problem_.line_bytes();
  }

  // No call and no vector register here: the inner loops would have to save theirs.
  INLINE void fetch() {
    std::uintptr_t at = address_;
    const std::uintptr_t stop = address_ = at + bytes_per_fetch_;
    do {
      prefetch(at), prefetch(at + kCacheLine), prefetch(at + 2 * kCacheLine);
    } while ((at += 3 * kCacheLine) < stop);
    if (stop >= end_ && song_ + 1 < end_song_) seek(song_ + 1, problem_.songs.offsets[song_ + 1]);
  }

 private:
  const Problem& problem_;
  int64_t end_song_, bytes_per_fetch_, song_ = 0;
  std::uintptr_t address_ = 0, end_ = 0;
};

}  // namespace
}  // namespace singable
