// All workloads at once, while threads and contexts come and go. ISOCTX_SOAK_SECONDS makes it longer.

#include <malloc.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <isoctx/batch_solver.hpp>
#include <isoctx/detail/driver.hpp>
#include <isoctx/lu.hpp>
#include <random>

#include "problems/error.hpp"
#include "problems/gridding.hpp"
#include "problems/harmonic.hpp"
#include "problems/lu.hpp"
#include "support/gpu_test.hpp"
#include "support/threads.hpp"

namespace isoctx::test {
namespace {

using namespace problems;
using Clock = std::chrono::steady_clock;

class Soak : public GpuTest {
 protected:
  static constexpr std::size_t threads = 64;
  static constexpr int kinds_of_job = 4;

  bool does_right(Workspace& own, int job) {
    if (job < 2) {
      std::vector<double> x(lu_.b.size());
      if (job == 0) return std::ignore = lu_solve(own, lu_.batch, lu_.a, lu_.b, x), lu_.solved_by(x);
      std::ignore = solver_->solve(lu_.matrix(3), lu_.right_hand_side(3), lu_.part(x, 3));
      return lu_.solved_by(x, 3);
    }
    if (job == 2) {
      std::vector<std::complex<float>> grids(images_.size());
      const Gridding gridding{gridding_.shape};
      gridding.adjoint(own, gridding_.matrices(), gridding_.samples, grids);
      gridding.to_images(own, grids, grids);
      return relative_error(grids, images_) < gridding_tolerance;
    }
    std::vector<std::complex<double>> y(y_.size());
    harmonic_.make_operator(own).apply(own, std::span{harmonic_.x}, std::span{y});
    return relative_error(y, y_) < harmonic_tolerance;
  }

  /// Keeps 64 short-lived threads going until `end`, each in a new context. One of them is isolated.
  void churn(Clock::time_point end, unsigned seed) {
    together(threads, [&](std::size_t seat) {
      std::minstd_rand random{seed * threads + seat + 1};
      constexpr std::array cheap{Model::shared, Model::light, Model::light, Model::partitioned};
      do {
        on_new_thread([&] {
          const Model chosen = seat == 0 ? Model::isolated : cheap.at(seat % cheap.size());
          Workspace own{Context{
              {.model = chosen, .settings = {.wait = Wait::sleep, .launches = Launches::isoctx_only}}}};
          for (auto left = 1 + random() % 16; left > 0; --left, ++jobs_) {
            wrong_ += does_right(own, static_cast<int>(random() % kinds_of_job)) ? 0 : 1;
          }
        });
      } while (Clock::now() < end);
    });
  }

  [[nodiscard]] long device_mebibytes() {
    const Activation active = gpu().activate();
    return static_cast<long>((gpu().device().memory_bytes - detail::free_device_bytes()) >> 20U);
  }

  [[nodiscard]] static long host_mebibytes() {
    malloc_trim(0);  // Each thread's arena keeps its high-water mark.
    long pages = 0;
    std::ifstream{"/proc/self/statm"} >> pages >> pages;
    return pages / 256;
  }

  const LuProblem<double> lu_{LuBatch{{.order = 40}, 16}, 1};
  const GriddingProblem gridding_{
      {.shape = {.height = 32, .width = 32, .samples = 200, .coils = 4}, .frames = 2}};
  const std::vector<std::complex<float>> images_ = reference_to_images(
      gridding_.shape, reference_adjoint(gridding_.shape, gridding_.matrices(), gridding_.samples));
  const HarmonicProblem harmonic_{{.rows = 300, .shape = {.harmonics = 7, .samples = 16}}};
  const std::vector<std::complex<double>> y_ = reference_harmonic(harmonic_);
  std::optional<BatchSolver<double>> solver_;
  std::atomic<long> jobs_ = 0;
  std::atomic<long> wrong_ = 0;
};

TEST_F(Soak, SixtyFourThreadsGetNoWrongResultAndMemoryLevelsOff) {
  constexpr unsigned phases = 6;
  const char* asked = std::getenv("ISOCTX_SOAK_SECONDS");
  const std::chrono::milliseconds phase{1000 * std::stol(asked != nullptr ? asked : "3") / phases};
  solver_.emplace(BatchSolverOptions{.model = Model::shared, .settings = {.wait = Wait::sleep}});
  std::vector<long> device;
  std::vector<long> host;
  std::vector<std::size_t> heap;
  for (unsigned i = 0; i < phases; ++i) {
    churn(Clock::now() + phase, i);
    device.push_back(device_mebibytes());
    host.push_back(host_mebibytes());
    heap.push_back(mallinfo2().uordblks >> 20U);
  }
  std::cout << jobs_ << " jobs; MiB on the device " << testing::PrintToString(device) << " and on the host "
            << testing::PrintToString(host) << ", with " << testing::PrintToString(heap)
            << " of the heap in use\n";
  EXPECT_EQ(wrong_, 0);
  // Pools keep their high-water mark, which may still rise a step when more threads than before coincide.
  EXPECT_LE(device.back(), device.at(phases / 2 - 1) + 64);
  EXPECT_LE(host.back(), host.at(phases / 2 - 1) + 128);
}

}  // namespace
}  // namespace isoctx::test
