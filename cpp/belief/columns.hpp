// Focal sets laid out for the kernels that take one set against many.
#pragma once

#include "belief/focal.hpp"
#include "kernels/belief/belief.hpp"

namespace rs::belief {

class Columns {
 public:
  explicit Columns(FocalView focal)
      : count_(round_up(focal.count, 8)),
        width_(focal.words),
        words_(count_ * width_),
        masses_(focal.masses, focal.masses + focal.count) {
    masses_.resize(count_);
    for (Index j = 0; j < focal.count; ++j) {
      for (Index w = 0; w < width_; ++w) words_[w * count_ + j] = focal[j][w];
    }
  }

  // With the padding.
  Index count() const { return count_; }

  // Each thread brings its own scratch.
  SetColumns with(std::vector<Word>& scratch) const {
    if (width_ > 1) scratch.resize(count_);
    return {words_.data(), masses_.data(), count_, width_, scratch.data()};
  }

 private:
  Index count_, width_;
  std::vector<Word> words_;
  std::vector<double> masses_;
};

}  // namespace rs::belief
