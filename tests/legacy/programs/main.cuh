#pragma once

#include <atomic>

#include "scenario.cuh"

inline bool say(const std::string& name, bool right) {
  std::printf("%s: %s\n", name.c_str(), right ? "right" : "wrong");
  return right;
}

/// Runs the solo that is named, or else every duet on one pair of threads, since contexts are slow to make.
extern "C" int run_scenarios(int argc, char** argv) {
  if (argc > 1) return say(argv[1], solos.at(argv[1])()) ? 0 : 1;
  std::barrier<> meet{2};
  std::vector<std::atomic<int>> votes(duets.size());
  on_threads(2, [&](int me) {
    for (std::size_t i = 0; i < duets.size(); ++i) {
      const bool right = duets[i].second(me, meet);
      if (const cudaError_t error = cudaGetLastError())
        std::printf("%s\n", cudaGetErrorName(error));
      else
        votes[i] += right;
      meet.arrive_and_wait();
    }
    return true;
  });
  bool right = true;
  for (std::size_t i = 0; i < duets.size(); ++i) right &= say(duets[i].first, votes[i] == 2);
  return right ? 0 : 1;
}

int main(int argc, char** argv) { return run_scenarios(argc, argv); }
