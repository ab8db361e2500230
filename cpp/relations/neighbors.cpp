#include "relations/neighbors.hpp"

#include <algorithm>
#include <cmath>

#include "base/buffer.hpp"
#include "kernels/relations/relations.hpp"

namespace rs::relations {
namespace {

// Calls visit(x, y, counts, scratch) for each x < y, with a band of rows x held in cache.
template <class Visit>
void each_pair(Runner& runner, Ranks s, const Visit& visit) {
  constexpr Index kBand = 16;
  const Index n = s.rows;
  const auto count = relation_kernels().count_neighbors;
  runner.parallel_for(ceil_div(n, kBand), 0.03 * n * n * (n + 200), [&](Index band, int) {
    const Buffer<std::int32_t> scratch(n);
    for (Index y = band * kBand + 1; y < n; ++y) {
      if (y % 64 == 0) runner.checkpoint();
      for (Index x = band * kBand; x < std::min(y, (band + 1) * kBand); ++x) {
        NeighborCounts counts = count(s[x], s[y], n, s[x][y]);
        counts.either -= 2;  // x and y themselves
        visit(x, y, counts, scratch.data());
      }
    }
  });
}

}  // namespace

void count_neighbors(Runner& runner, Ranks s, Matrix<std::int32_t> either,
                     Matrix<std::int32_t> both) {
  for (Index x = 0; x < s.rows; ++x) either[x][x] = both[x][x] = 0;
  each_pair(runner, s, [&](Index x, Index y, NeighborCounts counts, std::int32_t*) {
    either[x][y] = either[y][x] = counts.either;
    both[x][y] = both[y][x] = counts.both;
  });
}

void correct(Runner& runner, Ranks s, double support, Matrix<std::int32_t> out) {
  const auto shared_level = relation_kernels().shared_level;
  for (Index x = 0; x < s.rows; ++x) out[x][x] = 0;
  each_pair(runner, s, [&](Index x, Index y, NeighborCounts counts, std::int32_t* scratch) {
    // 0.28 * 25 is a shade above 7 in binary.
    const auto needed = static_cast<std::int32_t>(std::ceil(support * counts.either * (1 - 1e-12)));
    out[x][y] = out[y][x] = counts.both >= needed
                                ? s[x][y]
                                : shared_level(s[x], s[y], s.rows, needed, s[x][y], scratch);
  });
}

}  // namespace rs::relations
