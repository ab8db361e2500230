// One thread's working state for running a Program.
#pragma once

#include <algorithm>
#include <vector>

#include "base/buffer.hpp"
#include "engine/plan.hpp"

namespace rs {

// Thrown when a formula leaves its stated range at a pair.
struct OutOfRange {
  Index row, column;
  Failure failure;
};

// The most pairs that are scored in one run.
constexpr Index kRun = kBitBlock;

template <class T>
class Evaluator {
 public:
  // The widest vector of any instruction set.
  static constexpr Index kVector = 64 / sizeof(T);

  explicit Evaluator(const Program& program, Index longest_run = kRun)
      : program_(program),
        evaluate_(formula_kernels().of<T>().evaluate),
        inputs_(program.leaves + static_cast<int>(program.constants.size())),
        memory_(inputs_ * kVector + program.registers * round_up(longest_run, kVector)),
        slots_(inputs_ + program.registers) {
    for (int i = program.leaves; i < inputs_; ++i) {
      fix(i, static_cast<T>(program.constants[i - program.leaves]));
    }
    for (int i = 0; i < program.registers; ++i) {
      slots_[inputs_ + i].data = &memory_[inputs_ * kVector + i * round_up(longest_run, kVector)];
    }
  }

  // The leaf has one value for the whole run.
  void fix(int leaf, T value) {
    slots_[leaf] = {&memory_[leaf * kVector], 0};
    std::fill_n(slots_[leaf].data, kVector, value);
  }

  // The leaf has a value for each pair, readable up to a whole vector.
  void vary(int leaf, const T* values) { slots_[leaf] = {const_cast<T*>(values), 1}; }

  T* values(int leaf) const { return slots_[leaf].data; }

  [[nodiscard]] Failure run(Index count, T* out) {
    return evaluate_(program_.instructions.data(), static_cast<int>(program_.instructions.size()),
                     slots_.data(), count, out);
  }

 private:
  const Program& program_;
  decltype(FormulaKernelsOf<T>::evaluate) evaluate_;
  int inputs_;
  Buffer<T> memory_;
  std::vector<Slot<T>> slots_;
};

}  // namespace rs
