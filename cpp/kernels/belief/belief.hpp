// One set against many, and the passes of joint PCR6 over the reachable intersections.
#pragma once

#include "base/isa.hpp"
#include "base/views.hpp"

namespace rs {

// Focal sets with word w of set j at words[w * count + j]. `count` is a multiple of 8, made up
// with empty sets of no mass. `scratch` has room for `count` words.
struct SetColumns {
  const std::uint64_t* words;
  const double* masses;
  Index count, width;
  std::uint64_t* scratch;
};

// One source of a joint combination. Choosing its set f turns intersection i, one of `states`,
// into next[i * count + f]. Intersection 0 is the empty one, and the first source starts from 1.
struct SourceStage {
  const double* masses;
  const std::int32_t* next;
  Index count, states;
};

enum class SetMetric { interval, jousselme };

struct BeliefKernels {
  // Sets bit j of `met` where column j meets `set`, and gives the mass of the other columns.
  double (*meeting)(const std::uint64_t* set, const SetColumns& columns, std::uint64_t* met);
  // Adds product * m / (sum + m) to weights[j] for each column, of mass m, that misses `set`, and
  // gives the total added.
  double (*conflict_weights)(const std::uint64_t* set, double product, double sum,
                             const SetColumns& columns, double* weights);
  // The metric's inner products of `set` with the first `count` columns, rounded up to 8.
  void (*inner_products)(SetMetric metric, const std::uint64_t* set, double size,
                         const SetColumns& columns, const double* sizes, Index count, double* out);
  double (*dot)(const double* a, const double* b, Index count);
  // (a - b) . (c - d)
  double (*gap_dot)(const double* a, const double* b, const double* c, const double* d,
                    Index count);
  // Writes each focal set's share of the conflict, integrated over up to `lanes` nodes. `scratch`
  // holds a vector for each state and each set, and two more for each state of the widest stage.
  void (*integrate_shares)(const SourceStage* stages, Index sources, const double* nodes,
                           const double* weights, Index count, double* scratch, double* shares);
  Index lanes;
};

RS_KERNEL_TABLE(BeliefKernels, belief_kernels)

}  // namespace rs
