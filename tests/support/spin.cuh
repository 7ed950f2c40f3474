#pragma once

__device__ inline unsigned long long nanoseconds() {
  unsigned long long now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__device__ inline void spin_for(unsigned long long duration_ns) {
  for (const auto start = nanoseconds(); nanoseconds() - start < duration_ns;) {
  }
}
