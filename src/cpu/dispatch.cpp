#include "cpu/dispatch.hpp"

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include <atomic>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include <mezzo/runtime.hpp>

#include "core/fail.hpp"

namespace mezzo {
namespace {

std::atomic<const cpu::kernel_set*> active = nullptr;

/// Slowest first.
std::vector<const cpu::kernel_set*> runnable() {
  std::vector<const cpu::kernel_set*> sets{&cpu::kernel_set::built_for<cpu::isa::portable>()};
#ifdef __x86_64__
  __builtin_cpu_init();
  // Older clangs have no __builtin_cpu_supports("f16c").
  unsigned unused = 0;
  unsigned features = 0;
  __get_cpuid(1, &unused, &unused, &features, &unused);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      (features & bit_F16C) != 0) {
    sets.push_back(&cpu::kernel_set::built_for<cpu::isa::avx2>());
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq")) {
      sets.push_back(&cpu::kernel_set::built_for<cpu::isa::avx512>());
    }
  }
#elif defined(__aarch64__)
  sets.push_back(&cpu::kernel_set::built_for<cpu::isa::neon>());
#endif
  return sets;
}

const cpu::kernel_set* find(std::string_view asker, std::string_view name) {
  std::string choices;
  for (const cpu::kernel_set* set : runnable()) {
    if (set->name == name) return set;
    choices += core::concat(choices.empty() ? "" : ", ", set->name);
  }
  core::fail(asker, ": '", name, "' is not an instruction set that can run here; those are ",
             choices);
}

}  // namespace

const cpu::kernel_set& cpu::active_kernels() {
  if (active == nullptr) {
    const char* forced = std::getenv("MEZZO_ISA");
    const bool is_forced = forced != nullptr && *forced != '\0';
    const kernel_set* unset = nullptr;
    active.compare_exchange_strong(unset,
                                   is_forced ? find("MEZZO_ISA", forced) : runnable().back());
  }
  return *active;
}

std::vector<std::string_view> instruction_sets() {
  std::vector<std::string_view> names;
  for (const cpu::kernel_set* set : runnable()) names.push_back(set->name);
  return names;
}

std::string_view instruction_set() { return cpu::active_kernels().name; }

void set_instruction_set(std::string_view name) { active = find("set_instruction_set", name); }

}  // namespace mezzo
