// Mass functions on grids, with the cells shared among threads.
#pragma once

#include "belief/combine.hpp"
#include "kernels/belief/grids.hpp"

namespace rs::belief {

// Gives the first cell that fails, or -1.
Index run_program(const GridProgram& program, Index cells, Runner& runner);

struct Grid {
  // A set for each plane.
  Matrix<const Word> sets;
  Planes planes;
};

// `combine` on every cell, for the rules that have no program. The result's sets must hold all that
// the rule reaches. Says whether the rule finds the conflict, which is then written too.
bool combine_cells(Rule rule, Index regions, std::span<const Grid> sources, const Grid& result,
                   const Planes& conflict, Index cells, Runner& runner);

}  // namespace rs::belief
