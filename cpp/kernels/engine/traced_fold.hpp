// The sum of a traced term, whose program runs on a few hundred pairs of values at a time.
// Every route adds the features one after another, so all of them round alike.
#pragma once

#include "kernels/base/register_tile.hpp"
#include "kernels/engine/folds.hpp"

namespace rs::RS_ISA {

template <class T>
class TracedFold {
 public:
  RS_INLINE explicit TracedFold(FoldSpec spec) : term_(*spec.term), weights_(spec.weights) {
    T* free = memory_;
    for (int c = 0; c < term_.constant_count; ++c, free += kLanes<T>) {
      store(free, splat<T>(term_.constants[c]));
      slots_[2 + c] = {free, 0};
    }
    // Each array has room for a panel's overrun.
    const Index share = (memory_ + kValues - free) / (term_.registers + 3) / kPanel * kPanel;
    run_ = lesser(kLongestRun, share - kPanel);
    const auto take = [&] { return (free += run_ + kPanel) - (run_ + kPanel); };
    for (int r = 0; r < term_.registers; ++r) slots_[2 + term_.constant_count + r] = {take(), 1};
    x_ = take(), y_ = take(), terms_ = take();
  }

  // A panel is the program's y as it lies, and x is spread out to match it.
  void tile(Matrix<const T> x, const T* panels, Index count, T* out, Index out_stride) {
    const Index full = count / kPanel * kPanel, features = greater<Index>(x.columns, 1);
    const Index step = ceil_div(features, ceil_div(features, run_ / kPanel));
    // Shallow panels lie end to end, so several make one run.
    const Index group = step == features ? run_ / (step * kPanel) : 1;
    for (Index first = 0; first < features; first += step) {
      const Index depth = lesser(step, x.columns - first);
      for (Index i = 0; i < x.rows; ++i) {
        const auto fold_panels = [&](Index begin, Index end, Index width) {
          if (begin == end) return;
          spread(x[i] + first, depth, width, lesser(group, (end - begin) / width));
          for (Index start = begin; start < end; start += group * width) {
            const Index rows = lesser(group * width, end - start);
            evaluate(panels + start * x.columns + first * width, rows * depth);
            for (Index j = 0; j < rows; j += width) {
              add_panel(terms_ + j * depth, first, depth, width, out + i * out_stride + start + j);
            }
          }
        };
        fold_panels(0, full, kPanel);
        fold_panels(full, count, count - full);
      }
    }
  }

  // Row i of a with row i of b. Short rows share a run.
  void rowwise(Matrix<const T> a, Matrix<const T> b, T* out) {
    const Index group = greater<Index>(run_ / greater<Index>(a.columns, 1), 1);
    for (Index i = 0; i < a.rows; ++i) out[i] = 0;
    for (Index row = 0; row < a.rows; row += group) {
      const Index rows = lesser(group, a.rows - row);
      for (Index first = 0; first < a.columns; first += run_) {
        const Index depth = lesser(run_, a.columns - first);
        for (Index i = 0; i < rows; ++i) {
          __builtin_memcpy(x_ + i * depth, a[row + i] + first, depth * sizeof(T));
          __builtin_memcpy(y_ + i * depth, b[row + i] + first, depth * sizeof(T));
        }
        evaluate(y_, rows * depth);
        for (Index i = 0; i < rows; ++i) {
          T sum = out[row + i];
          for (Index k = 0; k < depth; ++k)
            sum += counted(terms_[i * depth + k], weight_of(first + k));
          out[row + i] = sum;
        }
      }
    }
  }

  // The sum over the features for which list(visit) calls visit(feature, x, y).
  template <class List>
  RS_INLINE T listed(const List& list) {
    Index features[kLongestRun], count = 0;
    T sum = 0;
    const auto flush = [&] {
      evaluate(y_, count);
      for (Index k = 0; k < count; ++k) sum += counted(terms_[k], weight_of(features[k]));
      count = 0;
    };
    list([&](Index feature, T x, T y) {
      features[count] = feature, x_[count] = x, y_[count] = y;
      if (++count == run_) flush();
    });
    flush();
    return sum;
  }

 private:
  static constexpr Index kPanel = kPanelBytes / sizeof(T);
  // Long enough to hide the cost of starting an instruction, and short enough for the first cache.
  static constexpr Index kLongestRun = 3072 / sizeof(T);
  static constexpr Index kValues = 2 * kPanel * (kMostTermSlots + 3) + 8 * kLongestRun;

  RS_INLINE void evaluate(const T* y, Index count) {
    slots_[0] = {x_, 1};
    slots_[1] = {const_cast<T*>(y), 1};
    formula_kernels.of<T>().evaluate(term_.instructions, term_.instruction_count, slots_, count,
                                     terms_);
  }

  RS_INLINE T weight_of(Index feature) const {
    return weights_ ? static_cast<T>(weights_->at(feature)) : 1;
  }

  // A term of 0/0 counts as 0.
  template <class V>
  RS_INLINE static V counted(V term, T weight) {
    term *= weight;
    return term == term ? term : V{};
  }

  RS_INLINE void spread(const T* x, Index depth, Index width, Index copies) {
    T* to = x_;
    for (Index copy = 0; copy < copies; ++copy) {
      for (Index k = 0; k < depth; ++k, to += width) {
        RS_UNROLL for (int v = 0; v < kPanelVectors; ++v) store(to + v * kLanes<T>, splat(x[k]));
      }
    }
  }

  RS_INLINE void add_panel(const T* terms, Index first, Index depth, Index width, T* out) const {
    const double* const weights = weights_ ? weights_->values : nullptr;
    Vec<T> sums[kPanelVectors]{};
    RS_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
      if (first > 0 && v * kLanes<T> < width) sums[v] = load(out + v * kLanes<T>);
    }
    for (Index k = 0; k < depth; ++k, terms += width) {
      RS_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
        const Vec<T> term = load(terms + v * kLanes<T>);
        sums[v] += weights ? counted(term, static_cast<T>(weights[first + k])) : counted(term, 1);
      }
    }
    RS_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
      if (v * kLanes<T> < width) store(out + v * kLanes<T>, sums[v]);
    }
  }

  const TermProgram& term_;
  const FeatureWeights* weights_;
  Index run_;
  T *x_, *y_, *terms_;
  Slot<T> slots_[2 + kMostTermSlots];
  alignas(64) T memory_[kValues];
};

}  // namespace rs::RS_ISA
