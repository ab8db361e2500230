#include <optional>
#include <span>

#include "bindings/csr.hpp"
#include "kernels/recommend/corated.hpp"
#include "recommend/distances.hpp"
#include "recommend/entries.hpp"
#include "recommend/factors.hpp"
#include "recommend/neighbors.hpp"
#include "recommend/product.hpp"
#include "recommend/soft_ratings.hpp"
#include "recommend/top_n.hpp"

namespace rs::bindings {
namespace {

using namespace recommend;

// Item or user neighbours, as `pick` gives them, and the ratings that their entries point to.
struct Side {
  Array<std::int32_t> entries;
  Array<float> similarities;
  CheckedCsr residuals;
  double factor;
};

template <class T>
bool all_in(const Array<T>& array, Index least, Index stop) {
  T low = static_cast<T>(least), high = low - 1;
  for (const T value : std::span(array.data(), array.size())) {
    low = lesser(low, value);
    high = greater(high, value);
  }
  return low >= least && high < stop;
}

py::tuple sorted_entries(const Array<std::int32_t>& rows, const Array<std::int32_t>& columns,
                         const Array<double>& values, Index height, bool by_value, const Job& job) {
  const Index count = values.size();
  require(rows.size() == count && columns.size() == count && count <= INT32_MAX && height >= 0 &&
              all_in(rows, 0, height),
          "expected a row and a column for each value");
  Array<std::int32_t> starts(height + 1), sorted_columns(count);
  Array<double> sorted_values(count);
  const Entries entries{rows.data(), columns.data(), values.data(), count};
  const SortedEntries out{starts.mutable_data(), sorted_columns.mutable_data(),
                          sorted_values.mutable_data(), height};
  run(job, [&](Runner& runner) { sort_entries(entries, by_value, out, runner); });
  return py::make_tuple(sorted_values, sorted_columns, starts);
}

py::tuple pick(const Array<float>& similarity, const CheckedCsr& ratings, const Array<Index>& rows,
               const Array<Index>& lists, const Array<Index>& own, Index k, float least,
               const Job& job) {
  const auto matrix = view(similarity);
  const auto rated = ratings.view<double>();
  require(matrix.columns == rated.columns && k > 0 && least > 0, "expected matching matrices");
  require(lists.size() == rows.size() && own.size() == rows.size() &&
              all_in(rows, -1, matrix.rows) && all_in(lists, -1, rated.rows),
          "expected queries within the matrices");
  const Queries queries{rows.data(), lists.data(), own.data(), rows.size()};
  Array<std::int32_t> entries({queries.count, k});
  Array<float> similarities({queries.count, k});
  const Neighbors out{mutable_view(entries), mutable_view(similarities)};
  run(job, [&](Runner& runner) { pick_neighbors(matrix, rated, queries, least, out, runner); });
  return py::make_tuple(entries, similarities);
}

py::tuple corated_neighbors(const CheckedCsr& base, float shrinkage, const CheckedCsr& ratings,
                            const Array<Index>& rows, const Array<Index>& lists, Index k,
                            float least, const Job& job) {
  const auto compared = base.view<float>();
  const auto rated = ratings.view<double>();
  require(compared.rows == rated.columns && k > 0 && least > 0, "expected matching matrices");
  require(
      lists.size() == rows.size() && all_in(rows, 0, compared.rows) && all_in(lists, 0, rated.rows),
      "expected queries within the matrices");
  const Queries queries{rows.data(), lists.data(), rows.data(), rows.size()};
  Array<std::int32_t> entries({queries.count, k});
  Array<float> similarities({queries.count, k});
  const Neighbors out{mutable_view(entries), mutable_view(similarities)};
  run(job, [&](Runner& runner) {
    pick_corated(compared, shrinkage, rated, queries, least, out, runner);
  });
  return py::make_tuple(entries, similarities);
}

Array<float> similarities_of(const CheckedCsr& rows, const Array<Index>& chosen,
                             const CheckedCsr& transposed, float shrinkage, const Job& job) {
  const auto x = rows.view<float>(), y = transposed.view<float>();
  require(x.columns == y.rows && all_in(chosen, 0, x.rows), "expected matching matrices");
  Array<float> result({Index{chosen.size()}, y.columns});
  const auto out = mutable_view(result);
  run(job,
      [&](Runner& runner) { corated_similarities(x, chosen.data(), y, shrinkage, out, runner); });
  return result;
}

Bell bell_of(const Array<double>& levels, const Array<double>& widths, Matrix<const double> habits,
             bool is_aimed) {
  require(levels.size() > 0 && habits.columns == levels.size() && widths.size() == habits.rows,
          "expected a habit a level, and a width a row");
  return {levels.data(), levels.size(), is_aimed};
}

py::tuple testimony(const Side& items, const Side& users, const Array<double>& baselines,
                    const Array<double>& habits, const Array<double>& levels,
                    const Array<double>& widths, double exponent, double doubt, const Job& job) {
  const auto habit = view(habits);
  const Bell bell = bell_of(levels, widths, habit, false);
  const Index count = habit.rows, k = view(items.entries).columns;
  const auto witnesses = [&](const Side& side) {
    const auto& [entries, similarities, residuals, factor] = side;
    require(view(entries).columns == k && view(similarities).columns == k &&
                entries.shape(0) == count && similarities.shape(0) == count &&
                baselines.size() == count && all_in(entries, -1, residuals.values.size()),
            "expected k neighbours a query");
    return Witnesses{{view(entries), view(similarities)}, residuals.view<double>().values, factor};
  };
  const std::array sides{witnesses(items), witnesses(users)};
  Array<double> soft({count, 2 * k, bell.count}), reliabilities({count, 2 * k});
  Array<std::int32_t> sources({count, 2 * k});
  const Index row = 2 * k * bell.count;
  const Testimony out{
      {soft.mutable_data(), count, row, row}, mutable_view(reliabilities), mutable_view(sources)};
  const double* centres = baselines.data();
  run(job, [&](Runner& runner) {
    testify(sides, centres, widths.data(), habit, bell, {exponent, doubt}, out, runner);
  });
  return py::make_tuple(soft, reliabilities, sources);
}

Array<double> bell_sums(const Array<Index>& starts, const Array<double>& centres,
                        const Array<double>& habits, const Array<double>& levels,
                        const Array<double>& widths, const Job& job) {
  const auto habit = view(habits);
  const Bell bell = bell_of(levels, widths, habit, true);
  require(starts.size() == habit.rows + 1 && all_in(starts, 0, centres.size() + 1),
          "expected a run of centres a row");
  Array<double> sums({habit.rows, bell.count});
  const auto out = mutable_view(sums);
  run(job, [&](Runner& runner) {
    sum_bells(starts.data(), centres.data(), widths.data(), habit, bell, out, runner);
  });
  return sums;
}

bool has_shape(const Array<float>& array, Index rows, Index columns) {
  return array.ndim() == 2 && array.shape(0) == rows && array.shape(1) == columns;
}

Array<double> draw(const CheckedCsr& ratings, const Array<float>& features,
                   const Array<float>& others, const Array<float>& pulls,
                   const Array<float>& precision, const Array<float>& exposure, float sharpness,
                   float shape, std::uint32_t seed, bool alike, Array<float>& state,
                   Array<float>& totals, const Job& job) {
  const auto rows = ratings.view<float>();
  const Index width = view(features).columns;
  require(others.size() >= rows.columns * kLine && has_shape(features, rows.rows, width) &&
              has_shape(pulls, width, kLine) && has_shape(precision, kTerms, kTerms) &&
              has_shape(exposure, kTerms, kTerms) && has_shape(state, rows.rows, kLine) &&
              has_shape(totals, rows.rows, kLine),
          "expected a line for each row, column and feature");
  const Conditional given{
      others.data(), view(features), pulls.data(), precision.data(), exposure.data(), sharpness,
      shape,         seed,           alike};
  Array<double> moments({width + kTerms, Index{kLine}});
  const auto out = mutable_view(moments);
  float *lines = state.mutable_data(), *sums = totals.mutable_data();
  run(job, [&](Runner& runner) { draw_rows(rows, given, lines, sums, out, runner); });
  return moments;
}

Array<double> dots(const Array<float>& x, const Array<std::int32_t>& rows, const Array<float>& y,
                   const Array<std::int32_t>& columns, const Job& job) {
  const auto left = view(x), right = view(y);
  require(left.columns == right.columns && left.columns % kLine == 0 &&
              rows.size() == columns.size() && all_in(rows, 0, left.rows) &&
              all_in(columns, 0, right.rows),
          "expected pairs of rows that are whole lines wide");
  const Index count = rows.size();
  Array<double> products(count);
  double* out = products.mutable_data();
  run(job, [&](Runner& runner) {
    paired_dots(left, rows.data(), right, columns.data(), count, out, runner);
  });
  return products;
}

Array<float> distances(const Array<std::int32_t>& x_cells, const Array<float>& x_logs,
                       const Array<std::int32_t>& y_cells, const Array<float>& y_logs,
                       const Job& job) {
  const Opinions x{view(x_cells), view(x_logs)}, y{view(y_cells), view(y_logs)};
  require(x.cells.columns == y.cells.columns && x.logs.columns == y.logs.columns &&
              x.logs.columns > 0 && all_in(x_cells, 0, x.logs.rows) &&
              all_in(y_cells, 0, y.logs.rows),
          "expected cells that name rows of the tables");
  Array<float> result({x.cells.rows, y.cells.rows});
  const auto out = mutable_view(result);
  run(job, [&](Runner& runner) { chan_darwiche(x, y, out, runner); });
  return result;
}

Array<float> product(const CheckedCsr& sparse, const Array<float>& dense, const Job& job) {
  const auto left = sparse.unordered_view<float>();
  const auto right = view(dense);
  require(left.columns == right.rows, "expected matching matrices");
  Array<float> result({left.rows, right.columns});
  const auto out = mutable_view(result);
  run(job, [&](Runner& runner) { multiply(left, right, out, runner); });
  return result;
}

py::tuple best_items(const std::vector<CheckedCsr>& weights, const std::vector<CheckedCsr>& votes,
                     const std::optional<Array<double>>& trust,
                     const std::optional<Array<double>>& fame, const CheckedCsr& excluded,
                     const Array<std::int32_t>& candidates, Index n, const Job& job) {
  const auto unwanted = excluded.unordered_view<double>();
  const Index users = unwanted.rows, width = unwanted.columns;
  require(weights.size() == votes.size() && all_in(candidates, 0, width) && n >= 0 && n <= width,
          "expected candidates among the items");
  std::vector<Poll> polls;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const Poll poll{weights[i].unordered_view<double>(), votes[i].unordered_view<double>()};
    require(poll.weights.rows == users && poll.weights.columns == poll.votes.rows &&
                poll.votes.columns == width,
            "expected matching matrices");
    polls.push_back(poll);
  }
  require(!trust || (trust->size() == users && fame && fame->size() == width),
          "expected trust for each user and fame for each item");
  const Damping damping = trust ? Damping{trust->data(), fame->data()} : Damping{};
  Array<Index> items({users, n});
  Array<double> scores({users, n});
  const auto out_items = mutable_view(items);
  const auto out_scores = mutable_view(scores);
  const std::span allowed(candidates.data(), candidates.size());
  run(job, [&](Runner& runner) {
    top_n(polls, damping, unwanted, allowed, out_items, out_scores, runner);
  });
  return py::make_tuple(items, scores);
}

}  // namespace

void register_recommend(py::module_ module) {
  module.attr("RANK") = kRank;
  module.attr("LINE") = kLine;
  module.attr("COMPARED_ROWS") = kComparedRows;
  using namespace py::literals;
  py::class_<Side>(module, "Side")
      .def(py::init<Array<std::int32_t>, Array<float>, CheckedCsr, double>(), "entries"_a,
           "similarities"_a, "residuals"_a, "factor"_a);
  module.def("sorted_entries", sorted_entries, "rows"_a, "columns"_a, "values"_a, "height"_a,
             "by_value"_a, "job"_a);
  module.def("draw", draw, "ratings"_a, "features"_a, "others"_a, "pulls"_a, "precision"_a,
             "exposure"_a, "sharpness"_a, "shape"_a, "seed"_a, "alike"_a, "state"_a.noconvert(),
             "totals"_a.noconvert(), "job"_a);
  module.def("paired_dots", dots, "x"_a, "rows"_a, "y"_a, "columns"_a, "job"_a);
  module.def("corated_similarities", similarities_of, "rows"_a, "chosen"_a, "transposed"_a,
             "shrinkage"_a, "job"_a);
  module.def("pick_corated", corated_neighbors, "base"_a, "shrinkage"_a, "ratings"_a, "rows"_a,
             "lists"_a, "k"_a, "least"_a, "job"_a);
  module.def("pick", pick, "similarity"_a, "ratings"_a, "rows"_a, "lists"_a, "own"_a, "k"_a,
             "least"_a, "job"_a);
  module.def("testimony", testimony, "items"_a, "users"_a, "baselines"_a, "habits"_a, "levels"_a,
             "widths"_a, "exponent"_a, "doubt"_a, "job"_a);
  module.def("bell_sums", bell_sums, "starts"_a, "centres"_a, "habits"_a, "levels"_a, "widths"_a,
             "job"_a);
  module.def("distances", distances, "x_cells"_a, "x_logs"_a, "y_cells"_a, "y_logs"_a, "job"_a);
  module.def("product", product, "sparse"_a, "dense"_a, "job"_a);
  module.def("best_items", best_items, "weights"_a, "votes"_a, "trust"_a, "fame"_a, "excluded"_a,
             "candidates"_a, "n"_a, "job"_a);
}

}  // namespace rs::bindings
