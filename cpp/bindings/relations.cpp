#include <pybind11/native_enum.h>

#include "bindings/csr.hpp"
#include "bindings/support.hpp"
#include "relations/chain.hpp"
#include "relations/links.hpp"
#include "relations/neighbors.hpp"
#include "relations/products.hpp"
#include "relations/ranks.hpp"
#include "relations/sparse.hpp"

namespace rs::bindings {
namespace {

// Calls body with the array as the first of the types that it has.
template <class T, class... Others, class Body>
py::object as_one_of(const py::array& array, const Body& body) {
  if (Array<T>::check_(array)) return body(py::reinterpret_borrow<Array<T>>(array));
  if constexpr (sizeof...(Others) > 0) return as_one_of<Others...>(array, body);
  throw py::type_error("expected a contiguous array of unsigned integers or floats");
}

template <class Body>
py::object as_keys(const py::array& array, const Body& body) {
  return as_one_of<double, float, std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(array,
                                                                                             body);
}

template <class T>
Matrix<const T> square(const Array<T>& array) {
  const auto s = view(array);
  require(s.rows == s.columns, "expected a square matrix");
  return s;
}

py::object compose(const py::array& left, const py::array& right, TNorm norm, bool negative,
                   const Job& job) {
  return as_keys(left, [&]<class T>(const Array<T>& typed) {
    const Array<T> other(right);
    const auto a = view(typed), b = view(other);
    require(a.columns == b.rows, "the shapes do not fit");
    Array<T> result({a.rows, b.columns});
    const auto out = mutable_view(result);
    run(job, [&](Runner& runner) { relations::compose(runner, norm, negative, a, b, out); });
    return result;
  });
}

template <class T>
bool is_small_key_matrix(const py::array& array) {
  constexpr Index kMostCells = 1024;
  if (!Array<T>::check_(array) || array.ndim() != 2) return false;
  if (array.size() == 0 || array.size() > kMostCells) return false;
  if (reinterpret_cast<std::uintptr_t>(array.data()) % alignof(T) != 0) return false;
  const T* const cells = static_cast<const T*>(array.data());
  // A NaN fails this too.
  return std::all_of(cells, cells + array.size(), [](T cell) { return cell > 0 || cell == 0; });
}

template <class... Keys>
py::object compose_if_small(const py::array& a, const py::array& b, const Job& job) {
  const bool are_keys = ((is_small_key_matrix<Keys>(a) && is_small_key_matrix<Keys>(b)) || ...);
  if (!are_keys || a.shape(1) != b.shape(0)) return py::none();
  return compose(a, b, TNorm::min, false, job);
}

// `close(runner, s, out)` fills a matrix like s.
template <class Close>
py::object closed(const py::array& array, const Job& job, const Close& close) {
  return as_keys(array, [&]<class T>(const Array<T>& typed) {
    const auto s = square(typed);
    Array<T> result({s.rows, s.rows});
    const auto out = mutable_view(result);
    run(job, [&](Runner& runner) { close(runner, s, out); });
    return result;
  });
}

py::object close_directed(const py::array& array, TNorm norm, bool negative, const Job& job) {
  return closed(array, job, [&](Runner& runner, auto s, auto out) {
    relations::close_directed(runner, norm, negative, s, out);
  });
}

py::object close_symmetric(const py::array& array, bool distances, const Job& job) {
  return closed(array, job, [=](Runner& runner, auto s, auto out) {
    distances ? relations::close_symmetric<true>(runner, s, out)
              : relations::close_symmetric<false>(runner, s, out);
  });
}

py::object is_symmetric(const py::array& array, const Job& job) {
  return as_keys(array, [&](const auto& typed) {
    const auto s = square(typed);
    return py::bool_(run(job, [&](Runner& runner) { return relations::is_symmetric(runner, s); }));
  });
}

py::object chain(const py::array& array, bool distances, const Job& job) {
  return as_keys(array, [&]<class T>(const Array<T>& typed) {
    const auto s = square(typed);
    std::vector<Index> order(s.rows);
    std::vector<T> links(s.rows);
    run(job, [&](Runner& runner) {
      if (!distances) return relations::find_chain<false>(runner, s, order.data(), links.data());
      relations::find_chain<true>(runner, s, order.data(), links.data());
      for (T& link : links) link = closeness<T, true>(link);
    });
    return py::make_tuple(to_array(order), to_array(links));
  });
}

Array<double> link_runs(const Array<Index>& order, const Array<Index>& merges) {
  const Index count = merges.size();
  const auto inside = [&](Index link) { return 0 < link && link <= count; };
  require(order.size() == count + 1 && std::all_of(merges.data(), merges.data() + count, inside),
          "expected the links of a chain");
  Array<double> linkage({count, Index{4}});
  relations::link_runs(order.data(), merges.data(), mutable_view(linkage));
  return linkage;
}

py::object fuzziness(const py::array& array, const Job& job) {
  return as_one_of<double, float>(array, [&]<class T>(const Array<T>& typed) {
    const auto s = view(typed);
    std::vector<double> sums(s.rows);
    run(job, [&](Runner& runner) {
      runner.parallel_ranges(s.rows, 2 + 0.15 * s.columns, [&](Index i, Index end) {
        for (; i < end; ++i) sums[i] = relation_kernels().of<T>().fuzziness(s[i], s.columns);
      });
    });
    return py::float_(std::accumulate(sums.begin(), sums.end(), 0.0));
  });
}

py::tuple count_neighbors(const Array<std::int32_t>& ranks, const Job& job) {
  const auto s = square(ranks);
  Array<std::int32_t> either({s.rows, s.rows}), both({s.rows, s.rows});
  const auto v = mutable_view(either), w = mutable_view(both);
  run(job, [&](Runner& runner) { relations::count_neighbors(runner, s, v, w); });
  return py::make_tuple(either, both);
}

Array<std::int32_t> correct(const Array<std::int32_t>& ranks, double support, const Job& job) {
  const auto s = square(ranks);
  Array<std::int32_t> result({s.rows, s.rows});
  const auto out = mutable_view(result);
  run(job, [&](Runner& runner) { relations::correct(runner, s, support, out); });
  return result;
}

template <class T>
relations::Parts<T> parts_of(const std::vector<py::array>& arrays, Index& cells) {
  relations::Parts<T> parts;
  for (const py::array& array : arrays) {
    require(Array<T>::check_(array) && array.size() > 0, "expected floats of one type");
    parts.emplace_back(static_cast<const T*>(array.data()), array.size());
    cells += array.size();
  }
  require(cells > 0, "expected an array");
  return parts;
}

py::object rank_few(const std::vector<py::array>& arrays, Index most, const Job& job) {
  require(0 < most && most <= 1 << 16, "expected ranks of 16 bits");
  return as_one_of<double, float>(arrays.at(0), [&]<class T>(const Array<T>&) -> py::object {
    Index cells = 0;
    relations::FewValues<T> few(parts_of<T>(arrays, cells), most);
    const auto values = run(job, [&](Runner& runner) { return few.collect(runner); });
    if (values.empty()) return py::none();
    Array<std::uint16_t> ranks(cells);
    std::uint16_t* const out = ranks.mutable_data();
    run(job, [&](Runner& runner) { few.rank(runner, out); });
    return py::make_tuple(ranks, to_array(values));
  });
}

py::tuple rank_all(const std::vector<py::array>& arrays, const Job& job) {
  Index cells = 0;
  const auto parts = parts_of<double>(arrays, cells);
  require(cells <= UINT32_MAX, "expected ranks of 32 bits");
  Array<std::uint32_t> ranks(cells);
  Array<double> values(cells);
  std::uint32_t* const out = ranks.mutable_data();
  double* const sorted = values.mutable_data();
  run(job, [&](Runner& runner) { relations::rank_by_sorting(runner, parts, sorted, out); });
  return py::make_tuple(ranks, values);
}

py::object unrank(const py::array& ranks, const py::array& values, const Job& job) {
  require(values.size() > 0, "expected values");
  return as_one_of<double, float>(values, [&]<class T>(const Array<T>& table) {
    return as_one_of<std::uint8_t, std::uint16_t, std::uint32_t>(ranks, [&](const auto& typed) {
      const auto from = view(typed);
      Array<T> result({from.rows, from.columns});
      const auto to = mutable_view(result);
      const T* const value = table.data();
      const Index last = table.size() - 1;
      run(job, [&](Runner& runner) {
        // Each thread takes long bands, and so has its fresh pages to itself.
        runner.parallel_for(ceil_div(to.rows, 256), 1.0 * to.rows * to.columns,
                            [=](Index band, int) {
                              const Index end = lesser(to.rows, (band + 1) * 256) * to.columns;
                              for (Index at = band * 256 * to.columns; at < end; ++at) {
                                to.data[at] = value[lesser<Index>(from.data[at], last)];
                              }
                            });
      });
      return result;
    });
  });
}

template <class T>
relations::SparseProduct<T> sparse_product(const CheckedCsr& a, const CheckedCsr& b,
                                           const Job& job) {
  require(a.columns == b.rows(), "the shapes do not fit");
  const auto left = a.unordered_view<T>(), right = b.unordered_view<T>();
  return run(job, [&](Runner& runner) { return relations::SparseProduct<T>(runner, left, right); });
}

py::object compose_sparse(const CheckedCsr& a, const CheckedCsr& b, TNorm norm, Index most_steps,
                          const py::function& admit, const Job& job) {
  constexpr Index kWorthEstimating = 1 << 27;
  return as_keys(a.values, [&]<class T>(const Array<T>&) -> py::object {
    const auto product = sparse_product<T>(a, b, job);
    if (product.steps() > most_steps) return py::none();
    if (product.steps() > kWorthEstimating) {
      // Halved, so that no error of the sample refuses what would fit.
      admit(run(job, [&](Runner& runner) { return product.estimate(runner); }) / 2);
    }
    Array<Index> starts(a.rows() + 1);
    Index* const start = starts.mutable_data();
    run(job, [&](Runner& runner) { product.count(runner, start); });
    admit(start[a.rows()]);
    Array<std::int32_t> indices(start[a.rows()]);
    Array<T> values(start[a.rows()]);
    std::int32_t* const index = indices.mutable_data();
    T* const value = values.mutable_data();
    run(job, [&](Runner& runner) { product.fill(runner, norm, start, index, value); });
    return py::make_tuple(values, indices, starts);
  });
}

py::object first_raised_row(const CheckedCsr& s, TNorm norm, double slack, Index most_steps,
                            const Job& job) {
  return as_one_of<double, float>(s.values, [&]<class T>(const Array<T>&) -> py::object {
    const auto square_of_s = sparse_product<T>(s, s, job);
    if (square_of_s.steps() > most_steps) return py::none();
    return py::int_(run(job, [&](Runner& runner) {
      return square_of_s.first_raised_row(runner, norm, static_cast<T>(slack));
    }));
  });
}

template <class T>
bool all_below(const Array<T>& positions, Index count) {
  const T* const first = positions.data();
  return std::all_of(first, first + positions.size(), [=](T at) { return 0 <= at && at < count; });
}

py::object best_paths(const CheckedCsr& graph, TNorm norm, const Array<Index>& sources,
                      const Job& job) {
  require(graph.rows() == graph.columns && all_below(sources, graph.columns),
          "expected a square matrix and some of its rows");
  return as_one_of<double, float>(graph.values, [&]<class T>(const Array<T>&) {
    const auto s = graph.unordered_view<T>();
    Array<T> result({static_cast<Index>(sources.size()), s.rows});
    const auto out = mutable_view(result);
    const Index* const from = sources.data();
    run(job, [&](Runner& runner) { relations::best_paths(runner, s, norm, from, out); });
    return result;
  });
}

using Ends = Array<std::int32_t>;

relations::Edges edges_of(const Ends& first, const Ends& second, Index objects) {
  require(0 <= objects && objects <= INT32_MAX && first.size() == second.size() &&
              all_below(first, objects) && all_below(second, objects),
          "expected edges between the objects");
  return {first.data(), second.data(), first.size(), objects};
}

Array<Index> components(const Ends& first, const Ends& second, Index objects, const Job& job) {
  const auto edges = edges_of(first, second, objects);
  Array<Index> numbers(objects);
  Index* const out = numbers.mutable_data();
  run(job, [&](Runner& runner) { relations::number_components(runner, edges, out); });
  return numbers;
}

py::tuple chain_edges(const Ends& first, const Ends& second, const Array<double>& closeness,
                      Index objects, const Job& job) {
  const auto edges = edges_of(first, second, objects);
  require(closeness.size() == edges.count, "expected a closeness for each edge");
  Array<Index> order(objects), reached_by(objects);
  Index *const object = order.mutable_data(), *const edge = reached_by.mutable_data();
  const double* const weights = closeness.data();
  run(job, [&](Runner& runner) { relations::chain_edges(runner, edges, weights, object, edge); });
  return py::make_tuple(order, reached_by);
}

}  // namespace

void register_relations(py::module_ module) {
  using namespace py::literals;
  py::native_enum<TNorm>(module, "TNorm", "enum.Enum")
      .value("min", TNorm::min)
      .value("product", TNorm::product)
      .value("lukasiewicz", TNorm::lukasiewicz)
      .value("bits", TNorm::bits)
      .finalize();
  module.def("compose", compose, "a"_a, "b"_a, "tnorm"_a, "negative"_a, "job"_a);
  module.def(
      "compose_if_small",
      compose_if_small<double, float, std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>,
      "a"_a, "b"_a, "job"_a);
  module.def("close_directed", close_directed, "s"_a, "tnorm"_a, "negative"_a, "job"_a);
  module.def("close_symmetric", close_symmetric, "s"_a, "distances"_a, "job"_a);
  module.def("is_symmetric", is_symmetric, "s"_a, "job"_a);
  module.def("chain", chain, "s"_a, "distances"_a, "job"_a);
  module.def("chain_edges", chain_edges, "first"_a, "second"_a, "closeness"_a, "objects"_a,
             "job"_a);
  module.def("components", components, "first"_a, "second"_a, "objects"_a, "job"_a);
  module.def("compose_sparse", compose_sparse, "a"_a, "b"_a, "tnorm"_a, "most_steps"_a, "admit"_a,
             "job"_a);
  module.def("first_raised_row", first_raised_row, "s"_a, "tnorm"_a, "slack"_a, "most_steps"_a,
             "job"_a);
  module.def("best_paths", best_paths, "s"_a, "tnorm"_a, "sources"_a, "job"_a);
  module.def("rank_few", rank_few, "arrays"_a, "most"_a, "job"_a);
  module.def("rank_all", rank_all, "arrays"_a, "job"_a);
  module.def("unrank", unrank, "ranks"_a, "values"_a, "job"_a);
  module.def("link_runs", link_runs, "order"_a, "merges"_a);
  module.def("fuzziness", fuzziness, "s"_a, "job"_a);
  module.def("count_neighbors", count_neighbors, "ranks"_a, "job"_a);
  module.def("correct", correct, "ranks"_a, "support"_a, "job"_a);
}

}  // namespace rs::bindings
