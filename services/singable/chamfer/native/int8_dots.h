// Exact dot products of int8 vectors on x86, whose instructions multiply unsigned bytes by signed.
//
// The tile is the unsigned side: 128 is added to every byte, and 128 times the query row's sum is
// taken off the result. It is transposed so that each lane holds a word (four dimensions) of one
// line, and one query word is broadcast against it at each step.
//
// Without VNNI, two neighbouring products are first added in 16 bits, which saturates if the two
// query bytes add up to more than 128 either way. The few words with such a pair are split into
// halves that cannot, and the second half, a "spill", is added afterwards. That is cheaper than
// moving signs or widening at every step, and loses no bit.
#pragma once

#include "tiled_scanner.h"

namespace singable {
namespace {

template <class Simd>
class Int8Dots {
  using Vector = typename Simd::Vector;
  using Words = typename Simd::Words;
  using Sums = typename Simd::Sums;
  using Row = TileRow<Simd>;
  static constexpr int kLanes = Simd::kLanes, kWidth = Simd::kWidth;

  struct Spill {
    std::int32_t step, word;
  };

 public:
  using Tile = std::vector<Row>;

  explicit Int8Dots(const Problem& problem)
      : dim_(problem.dim), steps_(round_up(dim_, 4) / 4), spill_offsets_(1, 0) {
    const Packed& queries = problem.queries;
    words_.reserve(queries.lines() * steps_);
    for (int64_t row = queries.offsets.front(); row < queries.offsets.back(); ++row) {
      add_query_row(static_cast<const std::int8_t*>(queries.vectors) + row * dim_);
    }
  }

  int64_t steps() const { return steps_; }
  Tile make_tile() const { return Tile(round_up(steps_, kLanes)); }

  void load_tile(const char* const* lines, Tile& tile) const {
    for (int lane = 0; lane < Row::kLines; lane += kLanes) {
      for (int64_t step = 0; step < steps_; step += kLanes) {
        const int count = static_cast<int>(std::min<int64_t>(4 * kLanes, dim_ - 4 * step));
        Vector square[kLanes];
        UNROLL for (int i = 0; i < kLanes; ++i) {
          square[i] = Simd::load_unsigned(lines[lane + i] + 4 * step, count);
        }
        Simd::transpose(square);
        UNROLL for (int i = 0; i < kLanes; ++i) Simd::store(tile[step + i].lanes + lane, square[i]);
      }
    }
  }

  template <int Rows>
  NOINLINE void dot(int64_t first_row, const Tile& tile, Prefetcher& ahead, Row* out) const {
    const std::int32_t* query = words_.data() + first_row * steps_;
    Sums sums[Rows * kWidth];
    UNROLL for (int i = 0; i < Rows * kWidth; ++i) {
      sums[i] = Sums(Simd::splat_word(corrections_[first_row + i / kWidth]));
    }
    std::uintptr_t address = ahead.address;
    for (const Row *step = tile.data(), *end = step + steps_; step != end; ++step, ++query) {
      Simd::prefetch(address += ahead.stride);
      Words lines[kWidth];
      UNROLL for (int w = 0; w < kWidth; ++w) lines[w] = Simd::load_words(step->lanes + w * kLanes);
      UNROLL for (int r = 0; r < Rows; ++r) {
        const Words word = Simd::splat_word(query[r * steps_]);
        UNROLL for (int w = 0; w < kWidth; ++w) {
          sums[r * kWidth + w] = Simd::dot_add(sums[r * kWidth + w], lines[w], word);
        }
      }
    }
    ahead.address = address;
    UNROLL for (int r = 0; r < Rows; ++r) {
      if constexpr (Simd::kPairsSaturate) add_spills(first_row + r, tile, sums + r * kWidth);
      UNROLL for (int w = 0; w < kWidth; ++w) {
        Simd::store(out[r].lanes + w * kLanes, Simd::to_floats(Words(sums[r * kWidth + w])));
      }
    }
  }

 private:
  void add_spills(int64_t row, const Tile& tile, Sums* sums) const {
    const Spill* end = spills_.data() + spill_offsets_[row + 1];
    for (const Spill* spill = spills_.data() + spill_offsets_[row]; spill != end; ++spill) {
      const float* lines = tile[spill->step].lanes;
      const Words word = Simd::splat_word(spill->word);
      UNROLL for (int w = 0; w < kWidth; ++w) {
        sums[w] = Simd::dot_add(sums[w], Simd::load_words(lines + w * kLanes), word);
      }
    }
  }

  void add_query_row(const std::int8_t* values) {
    std::int32_t sum = 0;
    for (std::int32_t step = 0; step < steps_; ++step) {
      std::int8_t bytes[4] = {};
      std::copy_n(values + 4 * step, std::min<int64_t>(4, dim_ - 4 * step), bytes);
      sum += bytes[0] + bytes[1] + bytes[2] + bytes[3];
      if (Simd::kPairsSaturate && (saturates(bytes) || saturates(bytes + 2))) {
        std::int8_t halves[4];
        for (int i = 0; i < 4; ++i) {
          halves[i] = static_cast<std::int8_t>(bytes[i] / 2);
          bytes[i] = static_cast<std::int8_t>(bytes[i] - halves[i]);
        }
        spills_.push_back({step, to_word(halves)});
      }
      words_.push_back(to_word(bytes));
    }
    corrections_.push_back(-128 * sum);
    spill_offsets_.push_back(spills_.size());
  }

  // 255 * 128 fits in an int16, and 255 * 129 does not.
  static bool saturates(const std::int8_t* pair) {
    return pair[0] + pair[1] > 128 || pair[0] + pair[1] < -128;
  }

  static std::int32_t to_word(const std::int8_t* bytes) {
    std::int32_t word;
    std::memcpy(&word, bytes, sizeof word);
    return word;
  }

  int64_t dim_, steps_;
  std::vector<std::int32_t> words_, corrections_;
  std::vector<Spill> spills_;
  std::vector<std::size_t> spill_offsets_;
};

}  // namespace
}  // namespace singable
