#include "base/isa.hpp"

#include <algorithm>
#include <atomic>

#include "base/cpu.hpp"

namespace rs {
namespace {

std::atomic<Isa> active{best_isa()};

}  // namespace

Isa best_isa() {
#ifdef __x86_64__
  const int level = x86_level();
  return level == 4 ? Isa::avx512 : level == 3 ? Isa::avx2 : Isa::baseline;
#else
  return Isa::baseline;
#endif
}

Isa active_isa() { return active.load(std::memory_order_relaxed); }

void cap_isa(Isa cap) { active = std::min(cap, best_isa()); }

}  // namespace rs
