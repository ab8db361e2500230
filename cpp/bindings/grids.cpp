#include "belief/grids.hpp"

#include <deque>

#include "bindings/support.hpp"

namespace rs::bindings {
namespace {

using namespace belief;
// Planes of shape (count, *cells), and their exponents if they have any.
using Operand = std::pair<py::array, std::optional<py::array>>;

// Views of arrays that all have the cells of the first.
class Operands {
 public:
  explicit Operands(const py::array& first) {
    require(first.ndim() > 0, "expected planes");
    shape_.assign(first.shape() + 1, first.shape() + first.ndim());
    for (const Index size : shape_) cells *= size;
  }

  Planes view(const py::array& array, bool written) {
    const bool single = py::array_t<float, 0>::check_(array);
    require((single || py::array_t<double, 0>::check_(array)) &&
                array.flags() & py::detail::npy_api::NPY_ARRAY_ALIGNED_,
            "expected aligned floats");
    require(array.ndim() == std::ssize(shape_) + 1 &&
                std::equal(shape_.begin(), shape_.end(), array.shape() + 1),
            "expected planes of one shape");
    require(!written || array.writeable(), "expected planes that can be written");
    std::vector<CellAxis>& axes = axes_.emplace_back();
    for (Index axis = array.ndim(); --axis > 0;) {
      const Index size = array.shape(axis), stride = array.strides(axis) / array.itemsize();
      if (!axes.empty() && stride == axes.back().size * axes.back().stride) {
        axes.back().size *= size;
      } else if (size > 1) {
        axes.push_back({size, stride});
      }
    }
    if (axes.size() == 1 && axes[0].stride == 0) axes.clear();
    return {const_cast<void*>(array.data()),
            single,
            array.shape(0),
            array.strides(0) / array.itemsize(),
            axes.data(),
            std::ssize(axes),
            nullptr};
  }

  std::vector<Planes> views(const std::vector<Operand>& operands, bool written) {
    std::vector<Planes> all;
    for (const auto& [masses, exponents] : operands) {
      Planes& own = all.emplace_back(view(masses, written));
      if (!exponents) continue;
      const Planes powers = view(*exponents, written);
      require(
          !own.single && !powers.single && own.count == powers.count &&
              std::equal(masses.strides(), masses.strides() + masses.ndim(), exponents->strides()),
          "expected exponents laid out as their masses");
      own.exponents = static_cast<double*>(powers.data);
    }
    return all;
  }

  Grid grid(const Array<Word>& sets, const py::array& planes, Index regions, bool written) {
    const Grid made{bindings::view(sets), view(planes, written)};
    require(regions > 0 && made.sets.columns == ceil_div(regions, 64) &&
                made.sets.rows == made.planes.count,
            "expected a set for each plane");
    const Word outside = ~all_of(regions).back();
    for (Index i = 0; i < made.sets.rows; ++i) {
      require(!(made.sets[i][made.sets.columns - 1] & outside), "a set reaches outside the frame");
    }
    return made;
  }

  Index cells = 1;

 private:
  std::vector<Index> shape_;
  std::deque<std::vector<CellAxis>> axes_;
};

Index planes_in(const std::vector<Planes>& operands) {
  Index count = 0;
  for (const Planes& planes : operands) count += planes.count;
  return count;
}

// Checks that each step reads only registers that are filled, and counts them all.
Index count_registers(const Index* at, const Index* end, Index filled) {
  for (; at < end; at += 2 + 2 * at[1], ++filled) {
    require(end - at >= 2 && at[1] >= 0 && at[1] <= (end - at - 2) / 2 &&
                (at[1] == 1 || at[0] == static_cast<Index>(GridStep::products)),
            "expected whole steps");
    require(std::all_of(at + 2, at + 2 + 2 * at[1], [=](Index i) { return 0 <= i && i < filled; }),
            "a step reads a register that is not filled");
  }
  return filled;
}

Index run_on_grid(const Array<Index>& steps, const std::vector<Operand>& inputs,
                  const std::vector<Index>& results, const std::vector<Operand>& outputs,
                  GridNumbers numbers, bool stoppable, const Job& job) {
  require(!inputs.empty(), "expected an input");
  Operands operands(inputs[0].first);
  const std::vector<Planes> in = operands.views(inputs, false), out = operands.views(outputs, true);
  const Index* const end = steps.data() + steps.size();
  const Index registers = count_registers(steps.data(), end, planes_in(in));
  require(registers > 0 && std::ssize(results) == planes_in(out) &&
              std::ranges::all_of(results, [=](Index i) { return 0 <= i && i < registers; }),
          "expected a register for each plane of the outputs");
  const GridProgram program{.steps = steps.data(),
                            .steps_end = end,
                            .registers = registers,
                            .inputs = in.data(),
                            .input_count = std::ssize(in),
                            .results = results.data(),
                            .outputs = out.data(),
                            .output_count = std::ssize(out),
                            .numbers = numbers};
  return run(job, [&](Runner& runner) {
    Runner unstoppable(job.threads);
    return run_program(program, operands.cells, stoppable ? runner : unstoppable);
  });
}

using SetsAndPlanes = std::pair<Array<Word>, py::array>;

bool combine_on_grid(Rule rule, Index regions, const std::vector<SetsAndPlanes>& sources,
                     const SetsAndPlanes& result, const py::array& conflict, const Job& job) {
  Operands operands(conflict);
  std::vector<Grid> grids;
  for (const auto& [sets, planes] : sources)
    grids.push_back(operands.grid(sets, planes, regions, false));
  const Grid out = operands.grid(result.first, result.second, regions, true);
  const Planes conflicts = operands.view(conflict, true);
  require(!grids.empty() && conflicts.count == 1, "expected sources, and one plane of conflicts");
  return run(job, [&](Runner& runner) {
    return combine_cells(rule, regions, grids, out, conflicts, operands.cells, runner);
  });
}

}  // namespace

void register_grids(py::module_ module) {
  using namespace py::literals;
  py::native_enum<GridStep>(module, "Step", "enum.IntEnum")
      .value("products", GridStep::products)
      .value("pooled", GridStep::pooled)
      .value("reciprocal", GridStep::reciprocal)
      .value("is_zero", GridStep::is_zero)
      .value("require_positive", GridStep::require_positive)
      .value("require_mass", GridStep::require_mass)
      .value("require_one", GridStep::require_one)
      .finalize();
  py::native_enum<GridNumbers>(module, "Numbers", "enum.Enum")
      .value("floats", GridNumbers::floats)
      .value("doubles", GridNumbers::doubles)
      .value("wide", GridNumbers::wide)
      .finalize();
  module.def("run", run_on_grid, "steps"_a, "inputs"_a, "results"_a, "outputs"_a, "numbers"_a,
             "stoppable"_a, "job"_a);
  module.def("combine_cells", combine_on_grid, "rule"_a, "regions"_a, "sources"_a, "result"_a,
             "conflict"_a, "job"_a);
}

}  // namespace rs::bindings
