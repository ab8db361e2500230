// Bit rows as the kernels of kernels/engine/bits.hpp want them: base rows transposed, queries
// listed.
#pragma once

#include <algorithm>
#include <cstring>
#include <numeric>
#include <span>
#include <vector>

#include "base/buffer.hpp"
#include "base/parallel.hpp"
#include "engine/rowwise.hpp"
#include "kernels/engine/bits.hpp"

namespace rs {

class BitColumns {
 public:
  // Given an order, place i holds row order[i].
  BitColumns(BitRows rows, Runner& runner, const std::int32_t* order = nullptr)
      : rows_(rows.rows), columns_(rows.columns * 8 + 1), bytes_(columns_ * ceil_div(rows_, 8)) {
    const Index blocks = ceil_div(rows_, kBitBlock);
    runner.parallel_ranges(blocks, columns_ * 5.0, [&](Index begin, Index end) {
      for (Index first = begin * kBitBlock; first < end * kBitBlock; first += kBitBlock) {
        const Index height = block(first).rows, width = ceil_div(height, 8);
        std::uint8_t* const to = bytes_.data() + first / 8 * columns_;
        bit_kernels().transpose(rows.band(order ? 0 : first, height),
                                order ? order + first : nullptr, to);
        std::memset(to + (columns_ - 1) * width, 0xFF, width);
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

// The positions of whole numbers of 0 or more, by a stable counting sort.
template <class Number>
std::vector<std::int32_t> ascending_order(const Number* numbers, Index count) {
  std::vector<std::int32_t> order(count);
  std::vector<std::int32_t> starts(static_cast<Index>(*std::max_element(numbers, numbers + count)) +
                                   2);
  for (Index i = 0; i < count; ++i) ++starts[static_cast<Index>(numbers[i]) + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (std::int32_t i = 0; i < count; ++i) order[starts[static_cast<Index>(numbers[i])]++] = i;
  return order;
}

// The features of some rows, ranked from the rarest up, as a sample of the rows has them.
class Rarity {
 public:
  explicit Rarity(BitRows rows) : bytes_(rows.columns), ranks_(bytes_ * 8) {
    std::vector<std::uint32_t> counts(ranks_.size()), features(ranks_.size() + kFeatureGroup);
    for (Index row = 0; row < rows.rows; row += std::max<Index>(32, rows.rows / 1024)) {
      const Index size = bit_kernels().list(rows[row], bytes_, features.data());
      for (Index i = 0; i < size; ++i) ++counts[features[i]];
    }
    features_ = ascending_order(counts.data(), counts.size());
    for (std::uint32_t rank = 0; rank < ranks_.size(); ++rank) ranks_[features_[rank]] = rank;
  }

  // Lists a row's features again, rarest first. Marking and listing their ranks beats comparing.
  void sort(std::uint32_t* features, Index size, std::vector<std::uint8_t>& marks) const {
    marks.assign(bytes_, 0);
    std::uint8_t* const to = marks.data();
    for (Index i = 0; i < size; ++i) {
      const std::uint32_t rank = ranks_[features[i]];
      to[rank / 8] |= 1 << rank % 8;
    }
    bit_kernels().list(to, bytes_, features);
    for (Index i = 0; i < size; ++i) features[i] = features_[features[i]];
  }

 private:
  Index bytes_;
  std::vector<std::uint32_t> ranks_;
  std::vector<std::int32_t> features_;
};

// Rows in order of size, so that those of one block have nearly the same.
template <class T>
struct BitsBySize {
  BitsBySize(BitRows rows, const T* row_sizes, Runner& runner)
      : order(ascending_order(row_sizes, rows.rows)),
        sizes(1, rows.rows),
        columns(rows, runner, order.data()),
        rarity(rows) {
    for (Index place = 0; place < rows.rows; ++place) sizes[0][place] = row_sizes[order[place]];
  }

  const std::vector<std::int32_t> order;
  const Columns<T> sizes;
  const BitColumns columns;
  const Rarity rarity;
};

// The features of each row of a band of queries.
class FeatureLists {
 public:
  void assign(BitRows rows) {
    spans_.clear();
    for (Index i = 0; i < rows.rows; ++i) append(rows[i], rows.columns);
  }

  // Of the listed rows, with the rarest features first.
  void assign(BitRows rows, std::span<const std::int32_t> listed, const Rarity& rarity) {
    spans_.clear();
    for (const Index row : listed) {
      append(rows[row], rows.columns);
      rarity.sort(&features_[spans_.back().first], spans_.back().second, marks_);
    }
  }

  FeatureList operator[](Index i) const {
    return {features_.data() + spans_[i].first, spans_[i].second};
  }

 private:
  void append(const std::uint8_t* row, Index bytes) {
    const std::size_t used =
        spans_.empty() ? 0 : spans_.back().first + round_up(spans_.back().second, kFeatureGroup);
    const std::size_t room = used + bytes * 8 + kFeatureGroup;
    if (features_.size() < room) features_.resize(room + used);
    spans_.emplace_back(used, bit_kernels().list(row, bytes, &features_[used]));
  }

  std::vector<std::uint8_t> marks_;
  std::vector<std::uint32_t> features_;
  std::vector<std::pair<std::size_t, Index>> spans_;
};

}  // namespace rs
