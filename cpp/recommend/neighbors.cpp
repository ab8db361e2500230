#include "recommend/neighbors.hpp"

#include <algorithm>

#include "base/buffer.hpp"
#include "kernels/recommend/recommend.hpp"

namespace rs::recommend {

void pick_neighbors(Matrix<const float> similarity, Csr<double> ratings, Queries queries,
                    float least, Neighbors out, Runner& runner) {
  const auto select = recommend_kernels().select;
  const Index k = out.entries.columns;
  const double usual_list = 2.0 * ratings.starts[ratings.rows] / greater<Index>(ratings.rows, 1);
  runner.parallel_ranges(queries.count, 200 + 2 * usual_list, [&](Index begin, Index end) {
    const Index room = ratings.columns + kSpareLanes;
    const Buffer<float> values(room), scratch(room);
    const Buffer<std::int32_t> entries(room);
    for (Index q = begin; q < end; ++q) {
      Index count = 0;
      if (const Index list = queries.lists[q]; list >= 0 && queries.rows[q] >= 0) {
        const float* row = similarity[queries.rows[q]];
        const Index own = queries.own[q], stop = ratings.starts[list + 1];
        for (Index entry = ratings.starts[list]; entry < stop; ++entry) {
          const Index column = ratings.indices[entry];
          const float value = row[column];
          values[count] = value;
          entries[count] = static_cast<std::int32_t>(entry);
          count += (value >= least) & (column != own);
        }
      }
      const Index found = select(values.data(), entries.data(), count, k, scratch.data(),
                                 out.similarities[q], out.entries[q]);
      std::fill(out.similarities[q] + found, out.similarities[q] + k, 0.0f);
      std::fill(out.entries[q] + found, out.entries[q] + k, -1);
    }
  });
}

}  // namespace rs::recommend
