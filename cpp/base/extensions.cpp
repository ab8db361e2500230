#include "base/extensions.hpp"

#include "base/cpu.hpp"

namespace rs {
namespace {

// Read once, since a virtual machine takes microseconds to answer.
const unsigned kExtensions = [] {
#ifdef __x86_64__
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  if (x86_level() == 4 && __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx)) return ecx;
#endif
  return 0u;
}();

}  // namespace

bool has_avx512_vnni() { return kExtensions >> 11 & 1; }
bool has_avx512_vpopcntdq() { return kExtensions >> 14 & 1; }

}  // namespace rs
