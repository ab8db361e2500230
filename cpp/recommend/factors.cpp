#include "recommend/factors.hpp"

#include <algorithm>

#include "base/buffer.hpp"

namespace rs::recommend {

void draw_rows(Csr<float> ratings, const Conditional& given, float* state, float* totals,
               Matrix<double> moments, Runner& runner) {
  const auto draw = factor_kernels().draw;
  const Index tasks = ceil_div(ratings.rows, kDrawnRows), size = moments.rows * kLine;
  // Each task has its own moments, so that the threads do not change the order of their sum.
  const Buffer<float> parts(tasks * size);
  const double nanoseconds = 200.0 * ratings.rows + 5.0 * ratings.starts[ratings.rows];
  runner.parallel_for(tasks, nanoseconds, [&](Index task, int) {
    draw(ratings, task * kDrawnRows, given, {state, totals, parts.data() + task * size});
  });
  std::fill_n(moments.data, size, 0.0);
  for (Index task = 0; task < tasks; ++task) {
    for (Index i = 0; i < size; ++i) moments.data[i] += parts[task * size + i];
  }
}

void paired_dots(Matrix<const float> x, const std::int32_t* rows, Matrix<const float> y,
                 const std::int32_t* columns, Index count, double* out, Runner& runner) {
  const auto kernel = factor_kernels().paired_dots;
  runner.parallel_ranges(count, 0.1 * x.columns, [&](Index begin, Index end) {
    kernel(x, rows + begin, y, columns + begin, end - begin, out + begin);
  });
}

}  // namespace rs::recommend
