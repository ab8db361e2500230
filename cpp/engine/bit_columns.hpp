// Bit rows as the kernels of kernels/engine/bits.hpp want them: base rows transposed, queries
// listed.
#pragma once

#include <algorithm>
#include <cstring>
#include <vector>

#include "base/buffer.hpp"
#include "base/parallel.hpp"
#include "kernels/engine/bits.hpp"

namespace rs {

class BitColumns {
 public:
  BitColumns(BitRows rows, Runner& runner)
      : rows_(rows.rows), columns_(rows.columns * 8 + 1), bytes_(columns_ * ceil_div(rows_, 8)) {
    const Index blocks = ceil_div(rows_, kBitBlock);
    runner.parallel_ranges(blocks, columns_ * 5.0, [&](Index begin, Index end) {
      for (Index first = begin * kBitBlock; first < end * kBitBlock; first += kBitBlock) {
        const Index height = block(first).rows, width = ceil_div(height, 8);
        std::uint8_t* const to = bytes_.data() + first / 8 * columns_;
        bit_kernels().transpose(rows.band(first, height), to);
        std::memset(to + (columns_ - 1) * width, 0, width);
      }
    });
  }

  // The block whose first row is `first`.
  BitBlock block(Index first) const {
    return {bytes_.data() + first / 8 * columns_, std::min(kBitBlock, rows_ - first)};
  }
  Index block_bytes() const { return columns_ * kBitBlock / 8; }

 private:
  Index rows_, columns_;
  Buffer<std::uint8_t> bytes_;
};

// The features of each row of a band of queries.
class FeatureLists {
 public:
  void assign(BitRows rows) {
    spans_.clear();
    const auto list = bit_kernels().list;
    std::size_t used = 0;
    for (Index i = 0; i < rows.rows; ++i) {
      const std::size_t room = used + rows.columns * 8 + kFeatureGroup;
      if (features_.size() < room) features_.resize(room + used);
      const Index size = list(rows[i], rows.columns, features_.data() + used);
      spans_.emplace_back(used, size);
      used += round_up(size, kFeatureGroup);
    }
  }

  FeatureList operator[](Index i) const {
    return {features_.data() + spans_[i].first, spans_[i].second};
  }

 private:
  std::vector<std::uint32_t> features_;
  std::vector<std::pair<std::size_t, Index>> spans_;
};

}  // namespace rs
