// Counts of the features that packed bit rows share.
//
// Base rows are stored transposed, in blocks: for each feature, one bit per row. A query then adds
// up the columns of its own features with carry-save adders, 512 rows at a time. That beats a
// population count per pair at any density up to half, and by far on fingerprints.
#pragma once

#include "base/isa.hpp"
#include "kernels/base/arrays.hpp"

namespace rs {

using BitRows = Matrix<const std::uint8_t>;

constexpr Index kBitBlock = 512;
// Lists of features are padded to a multiple of this with the block's last column, which is full.
constexpr Index kFeatureGroup = 8;

// A column has ceil(rows / 8) bytes, `width`. Bit k of its byte j belongs to row k * width + j.
struct BitBlock {
  const std::uint8_t* columns;
  Index rows;
};

// `size` counts the features, not the padding.
struct FeatureList {
  const std::uint32_t* features;
  Index size;
};

template <class T>
struct BitKernelsOf {
  // out[row], with room for a whole block.
  void (*count)(BitBlock, FeatureList, T* out);
  // Appends to `rows` (from `first` on) and `counts` those whose count is `least` or more, in no
  // order, and returns how many. Returns -1 and appends nothing if there are more than `most`.
  // It stops once every row lacks too many features, so the rarest should come first.
  Index (*select)(BitBlock, FeatureList, Index least, Index most, Index first, std::int32_t* rows,
                  T* counts);
  // Row i of a with row i of b.
  void (*rowwise)(BitRows a, BitRows b, T* out);
};

struct BitKernels : FloatKernels<BitKernelsOf> {
  // Writes 8 * rows.columns columns, for at most one block of rows. Given a list, row i is
  // rows[listed[i]].
  void (*transpose)(BitRows rows, const std::int32_t* listed, std::uint8_t* columns);
  // Writes the row's features and the padding, and returns how many features.
  Index (*list)(const std::uint8_t* row, Index bytes, std::uint32_t* features);
};

RS_KERNEL_TABLE(BitKernels, bit_kernels)

}  // namespace rs
