// The inner loops of fitting vectors V so that V ∘ Vᵀ comes close to a table of levels.
#pragma once

#include "base/isa.hpp"
#include "base/views.hpp"

namespace rs {

using Level = std::uint8_t;

// A fit of pair (i, j) costs two steps for each level by which it misses [low[i][j], high[i][j]],
// which are its two cells. That span is everything for a missing pair, for the padding that brings
// rows to a whole cache line, and for the diagonal, which is kept apart as it costs one step.
struct Spans {
  Matrix<const Level> low, high;
  const Level* diagonal;
  int levels;
};

// Vectors are rows as long as those of the spans. `background`, if any, is what others already fit.
struct Fit {
  Matrix<Level> vectors;
  const Level* background;
};

// Costs are whole multiples of 1 / kStep, so that every instruction set makes the same choices.
constexpr Index kStep = 1 << 12;
constexpr Index kNoiseOffsets = 1 << 13;

struct Sweep {
  // Each entry moves to the level with the least cost + temperature * noise, or the lowest such.
  Index temperature;
  // Standard Gumbel draws times -64, which make that a heat bath; read from a random offset.
  const std::int16_t* noise;
  std::uint64_t random;
  // If not 0, each vector pays this for a step of its own overshoot, hidden by others or not.
  Index overshoot_price;
  // Room for as many rows as there are vectors, and two more.
  Level* scratch;
  // Added to: what each vector saves, and what the moves have saved.
  Index* worth;
  Index saved;
};

struct NeuromatrixKernels {
  // Visits every entry of the objects [begin, end).
  void (*sweep)(const Spans&, Fit, Sweep&, Index begin, Index end);
  // The steps by which the rows [begin, end) miss their spans and their diagonal. Where not null,
  // `shortfall` gets each row's steps of undershoot, and `product` the fitted rows.
  Index (*misfit)(const Spans&, Fit, Index begin, Index end, Index* shortfall, Level* product);
};

RS_KERNEL_TABLE(NeuromatrixKernels, neuromatrix_kernels)

}  // namespace rs
