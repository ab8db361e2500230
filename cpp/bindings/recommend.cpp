#include <optional>
#include <span>

#include "bindings/csr.hpp"
#include "recommend/distances.hpp"
#include "recommend/entries.hpp"
#include "recommend/factors.hpp"
#include "recommend/neighbors.hpp"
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

Bell bell_of(const Array<double>& levels, double width, Matrix<const double> habits) {
  require(levels.size() > 0 && habits.columns == levels.size(), "expected a habit a level");
  return {levels.data(), levels.size(), width};
}

py::tuple testimony(const Side& items, const Side& users, const Array<double>& baselines,
                    const Array<double>& habits, const Array<double>& levels, double width,
                    double exponent, double doubt, const Job& job) {
  const auto habit = view(habits);
  const Bell bell = bell_of(levels, width, habit);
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
    testify(sides, centres, habit, bell, {exponent, doubt}, out, runner);
  });
  return py::make_tuple(soft, reliabilities, sources);
}

Array<double> bell_sums(const Array<Index>& starts, const Array<double>& centres,
                        const Array<double>& habits, const Array<double>& levels, double width,
                        const Job& job) {
  const auto habit = view(habits);
  const Bell bell = bell_of(levels, width, habit);
  require(starts.size() == habit.rows + 1 && all_in(starts, 0, centres.size() + 1),
          "expected a run of centres a row");
  Array<double> sums({habit.rows, bell.count});
  const auto out = mutable_view(sums);
  run(job,
      [&](Runner& runner) { sum_bells(starts.data(), centres.data(), habit, bell, out, runner); });
  return sums;
}

py::tuple posteriors_of(const CheckedCsr& residuals, const Array<double>& columns,
                        const Array<double>& prior, double noise, bool explain, const Job& job) {
  const auto rows = residuals.view<double>();
  require(view(columns).columns == kMoments && columns.shape(0) == rows.columns &&
              prior.size() == kRank,
          "expected the moments of each column");
  Array<double> moments({rows.rows, Index{kMoments}}), errors(rows.rows);
  Array<double> explained(explain ? rows.starts[rows.rows] : 0);
  const FactorModel model{columns.data(), prior.data(), noise};
  const Posteriors out{moments.mutable_data(), errors.mutable_data(),
                       explain ? explained.mutable_data() : nullptr};
  run(job, [&](Runner& runner) { posteriors(rows, model, out, runner); });
  return py::make_tuple(moments, errors, explained);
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
  module.attr("MOMENTS") = kMoments;
  using namespace py::literals;
  py::class_<Side>(module, "Side")
      .def(py::init<Array<std::int32_t>, Array<float>, CheckedCsr, double>(), "entries"_a,
           "similarities"_a, "residuals"_a, "factor"_a);
  module.def("sorted_entries", sorted_entries, "rows"_a, "columns"_a, "values"_a, "height"_a,
             "by_value"_a, "job"_a);
  module.def("posteriors", posteriors_of, "residuals"_a, "columns"_a, "prior"_a, "noise"_a,
             "explain"_a, "job"_a);
  module.def("pick", pick, "similarity"_a, "ratings"_a, "rows"_a, "lists"_a, "own"_a, "k"_a,
             "least"_a, "job"_a);
  module.def("testimony", testimony, "items"_a, "users"_a, "baselines"_a, "habits"_a, "levels"_a,
             "width"_a, "exponent"_a, "doubt"_a, "job"_a);
  module.def("bell_sums", bell_sums, "starts"_a, "centres"_a, "habits"_a, "levels"_a, "width"_a,
             "job"_a);
  module.def("distances", distances, "x_cells"_a, "x_logs"_a, "y_cells"_a, "y_logs"_a, "job"_a);
  module.def("best_items", best_items, "weights"_a, "votes"_a, "trust"_a, "fame"_a, "excluded"_a,
             "candidates"_a, "n"_a, "job"_a);
}

}  // namespace rs::bindings
