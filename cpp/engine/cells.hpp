// Coded rows in cells around centres. Distances between codes obey the triangle inequality, so a
// query's distance to a centre bounds those to all the rows of one shell around it.
#pragma once

#include <vector>

#include "engine/rowwise.hpp"

namespace rs {

template <class T>
class Codes;

struct Cells {
  // Rows of one cell at the places from `first` on, and their least and greatest distance to its
  // centre, in steps.
  struct Shell {
    Index first, count;
    float inner, outer;
  };

  static constexpr Index kMost = 512, kShell = 128;

  Index size() const { return static_cast<Index>(starts.size()) - 1; }

  // The row at each place. Each cell starts a block of codes, and -1 fills the block before.
  std::vector<std::int32_t> order;
  // From the inside out, and where each cell's start.
  std::vector<Shell> shells;
  std::vector<Index> starts{0};
  // The greatest `outer` of each cell.
  std::vector<float> outermost;
  // The codes of the centres, as those of base rows.
  std::vector<std::uint64_t> centres;
  std::vector<std::int32_t> terms;
  std::vector<float> reaches;
};

// None, if a sample shows that most centres are too near a row for their cells to be skipped.
template <class T>
Cells form_cells(const Codes<T>& codes, const Operands<T>& rows, int operand, Runner& runner);

}  // namespace rs
