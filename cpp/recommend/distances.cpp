#include "recommend/distances.hpp"

#include <algorithm>

#include "base/buffer.hpp"
#include "kernels/recommend/recommend.hpp"

namespace rs::recommend {
namespace {

constexpr Index kTileUsers = 32;
// Floats of one user in a pass: two tiles of users then stay in the second-level cache.
constexpr Index kPassFloats = 2048;

// Writes the items from `first` on as (levels x kPackedItems) blocks, with zeros past either end.
void pack(Opinions users, Index first, Matrix<float> packed, Runner& runner) {
  const Index levels = users.logs.columns;
  const Index items = lesser(packed.columns / levels, users.cells.columns - first);
  runner.parallel_ranges(packed.rows, packed.columns, [&](Index begin, Index end) {
    for (Index user = begin; user < end; ++user) {
      std::fill_n(packed[user], packed.columns, 0.0f);
      if (user >= users.cells.rows) continue;
      for (Index item = 0; item < items; ++item) {
        const float* from = users.logs[users.cells[user][first + item]];
        float* to =
            packed[user] + item / kPackedItems * kPackedItems * levels + item % kPackedItems;
        for (Index level = 0; level < levels; ++level) to[level * kPackedItems] = from[level];
      }
    }
  });
}

}  // namespace

void chan_darwiche(Opinions x, Opinions y, Matrix<float> out, Runner& runner) {
  const auto add_distances = recommend_kernels().add_distances;
  const bool same =
      x.cells.data == y.cells.data && x.logs.data == y.logs.data && x.cells.rows == y.cells.rows;
  const Index levels = x.logs.columns, items = x.cells.columns;
  const Index pass = round_up(ceil_div(kPassFloats, levels), kPackedItems);
  const Index x_rows = round_up(out.rows, kPackedUsers);
  const Index y_rows = round_up(out.columns, kPackedUsers);
  // The extra line keeps rows from falling on the same cache sets.
  const Index stride = pass * levels + kPackedItems;
  const Buffer<float> memory((same ? x_rows : x_rows + y_rows) * stride);
  const Index down = ceil_div(out.rows, kTileUsers), across = ceil_div(out.columns, kTileUsers);

  runner.stage(0, 0);
  runner.parallel_ranges(out.rows, out.columns,
                         [&](Index begin, Index end) { std::fill(out[begin], out[end], 0.0f); });
  for (Index first = 0; first < items; first += pass) {
    const Index count = lesser(pass, items - first);
    const Index floats = round_up(count, kPackedItems) * levels;
    const Matrix<float> xs{memory.data(), x_rows, floats, stride};
    const Matrix<float> ys{same ? xs[0] : xs[x_rows], y_rows, floats, stride};
    const double done = static_cast<double>(first) / items;
    runner.stage(done, done);
    pack(x, first, xs, runner);
    if (!same) pack(y, first, ys, runner);
    runner.stage(done, static_cast<double>(first + count) / items);
    runner.parallel_for(down * across, 0.03 * x_rows * y_rows * floats, [&](Index tile, int) {
      const Index i = tile / across * kTileUsers, j = tile % across * kTileUsers;
      if (same && j < i) return;
      const Index height = lesser(kTileUsers, out.rows - i);
      const Index width = lesser(kTileUsers, out.columns - j);
      add_distances(xs.band(i, height).readonly(), ys.band(j, width).readonly(), levels,
                    out.block(i, j, height, width));
    });
  }
  if (!same) return;
  runner.stage(1, 1);
  runner.parallel_ranges(out.rows, out.columns, [&](Index begin, Index end) {
    for (Index j = 0; j < end; ++j) {
      for (Index i = greater(begin, j + 1); i < end; ++i) out[i][j] = out[j][i];
    }
  });
}

}  // namespace rs::recommend
