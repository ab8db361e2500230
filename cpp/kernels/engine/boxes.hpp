// What the folds of a row can be with any row in a box, and the passes that sort rows into boxes.
#pragma once

#include "kernels/engine/folds.hpp"

namespace rs {

// Boxes come in groups of this many. For each feature, a group has the least value in each of its
// boxes, and then the greatest.
constexpr Index kBoxGroup = 16;

template <class T>
struct BoxKernelsOf {
  // For the i-th listed row of x and box b: least[output][i * kBoxGroup + b], and the same for
  // `greatest`. They hold for the sums as `FoldKernelsOf::tile` rounds them.
  void (*ranges)(FoldSpec, Matrix<const T> x, const std::int32_t* listed, Index count,
                 const T* group, T* const* least, T* const* greatest);
  // A bit for each of a group's keys that is at least `bar`.
  unsigned (*reaching)(const T* keys, T bar);
  // The least and the greatest of some values.
  void (*extremes)(const T* values, Index count, T* least, T* greatest);
};

using BoxKernels = FloatKernels<BoxKernelsOf>;

RS_KERNEL_TABLE(BoxKernels, box_kernels)

// Whether `ranges` holds for this fold: each term must turn only where y meets x, and be rounded
// monotonely.
inline bool suits_boxes(FoldSpec spec) {
  switch (spec.kind) {
    case FoldKind::gap:
    case FoldKind::norm:
      return !spec.skips && 2 * spec.power == __builtin_floor(2 * spec.power) && spec.power >= 1;
    case FoldKind::dot:
    case FoldKind::minimum:
    case FoldKind::vector_parts:
    case FoldKind::bounded_parts:
    case FoldKind::fuzzy_parts:
    case FoldKind::unequal:
    case FoldKind::capped_gap:
      return !spec.skips;
    case FoldKind::canberra:
    case FoldKind::jensen_shannon:
    case FoldKind::traced:
      break;
  }
  return false;
}

}  // namespace rs
