// Straight-line programs that every cell of a grid runs through.
#pragma once

#include "base/isa.hpp"
#include "base/views.hpp"

namespace rs {

struct CellAxis {
  Index size, stride;
};

// `count` numbers for each cell of a grid, in floats or doubles. The strides count elements.
struct Planes {
  void* data;
  bool single;
  Index count, plane_stride;
  // From the innermost out. There are none if all cells share their numbers.
  const CellAxis* axes;
  Index axis_count;
  // If not null, each number is times 2 to the power that lies at the same offset here.
  double* exponents;

  RS_INLINE Index offset_of(Index cell) const {
    Index offset = 0;
    for (Index i = 0; i + 1 < axis_count; cell /= axes[i++].size) {
      offset += cell % axes[i].size * axes[i].stride;
    }
    return axis_count ? offset + cell * axes[axis_count - 1].stride : 0;
  }
};

// Each step reads pairs (a, b) of registers and fills the next register.
enum class GridStep {
  // The sum of a b over any number of pairs. All other steps take one pair.
  products,
  // a b / (a + b), or 0.
  pooled,
  // 1 / a, or 0. Where a is so small that underflow may have mattered, the tile is run again.
  reciprocal,
  // 1 where a is 0, and else 0.
  is_zero,
  // The cell fails if a is 0.
  require_positive,
  // a, or 0 for less. The cell fails unless a is at least -b.
  require_mass,
  // What rescales a to 1. The cell fails unless a is within b of 1.
  require_one
};

// `wide` numbers are doubles that carry their own exponents, and so never underflow.
enum class GridNumbers { floats, doubles, wide };

struct GridProgram {
  // Each step is its kind, its number of pairs, and the pairs.
  const Index *steps, *steps_end;
  // The planes of the inputs are the first registers.
  Index registers;
  const Planes* inputs;
  Index input_count;
  // A register for each plane of the outputs, which may be inputs too.
  const Index* results;
  const Planes* outputs;
  Index output_count;
  GridNumbers numbers;
};

struct GridKernels {
  // How many cells run through the program together.
  Index (*tile)(const GridProgram& program);
  // Gives -1, or the first cell that fails; for bad masses, the first of its tile. The scratch
  // holds 3 doubles for each register and cell of a tile.
  Index (*run)(const GridProgram& program, Index begin, Index end, double* scratch);
};

RS_KERNEL_TABLE(GridKernels, grid_kernels)

}  // namespace rs
