// A measure as the engine sees it: which folds to take, and a formula over them.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "kernels/engine/bits.hpp"
#include "kernels/engine/folds.hpp"
#include "kernels/engine/formula.hpp"
#include "kernels/engine/narrow.hpp"

namespace rs {

// Slots are numbered: leaves, then constants, then registers.
struct Program {
  int leaves, registers;
  std::vector<double> constants;
  std::vector<Instruction> instructions;
};

// A fold of two operands, which are the rows of one side after some transform.
struct FoldCall {
  FoldSpec spec;
  int left, right;
  // For vector_parts that may be derived from each row's Σx²: which output of the totals that is.
  int squares = -1;
  // Owns the term and the weights that `spec` points to.
  std::shared_ptr<const void> owner;
};

// The fold outputs that are n, Σx, Σy, Σx², Σy² and Σxy over shared features (see moments.hpp), and
// the operands that hold the unshifted rows and, unless it is -1, each known cell's weight.
struct Moments {
  std::array<int, 6> leaves;
  int left, right, weights;
};

// The program's leaves are the outputs of `folds` (left from x, right from y), then those of
// `totals` on x, then those of `totals` on y.
struct Plan {
  std::vector<FoldCall> folds, totals;
  Program program;
  // The score from y to x over the same leaves, where they suffice.
  std::optional<Program> mirror;
  bool symmetric, lower_is_better;
  std::vector<Moments> moments;

  int fold_outputs() const { return outputs(folds); }
  int total_outputs() const { return outputs(totals); }

 private:
  static int outputs(const std::vector<FoldCall>& calls) {
    int count = 0;
    for (const auto& call : calls) count += call.spec.outputs();
    return count;
  }
};

template <class T>
using Operand = std::variant<Matrix<const T>, BitRows, Csr<T>, NarrowRows>;

// Operands are all sparse, or none is.
template <class T>
struct Operands {
  Index rows;
  std::vector<Operand<T>> list;

  bool sparse() const { return !list.empty() && std::holds_alternative<Csr<T>>(list[0]); }
  const Matrix<const T>* dense(int i) const { return std::get_if<Matrix<const T>>(&list[i]); }
  const NarrowRows* narrow(int i) const { return std::get_if<NarrowRows>(&list[i]); }
  // Dense rows of either kind.
  bool numbers(int i) const { return dense(i) || narrow(i); }
  Index columns(int i) const {
    return std::visit([](const auto& operand) { return operand.columns; }, list[i]);
  }
  const BitRows& bits(int i) const { return std::get<BitRows>(list[i]); }
  const Csr<T>& csr(int i) const { return std::get<Csr<T>>(list[i]); }
};

}  // namespace rs
