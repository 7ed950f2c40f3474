// Fails isoctx's calls of the driver one at a time, in a way that works on the real one too.

#include <algorithm>
#include <isoctx/batch_solver.hpp>
#include <isoctx/detail/driver.hpp>
#include <isoctx/log.hpp>
#include <string_view>

#include "support/gpu_test.hpp"

namespace isoctx::test {
namespace {

/// Stands between isoctx and the driver for its lifetime.
class Saboteur {
 public:
  Saboteur() {
    auto& table = const_cast<detail::Driver&>(detail::driver());
    real = table;
#define ISOCTX_REROUTE(name, version) table.name.unchecked = pass<&detail::Driver::name>;
    ISOCTX_DRIVER_CALLS(ISOCTX_REROUTE)
    set_log_level(LogLevel::off);
  }
  ~Saboteur() {
    const_cast<detail::Driver&>(detail::driver()) = real;
    set_log_level(LogLevel::warn);
  }
  Saboteur(const Saboteur&) = delete;
  Saboteur& operator=(const Saboteur&) = delete;

  static inline std::atomic<long> countdown = 0;  ///< The call that takes it to zero fails.
  static inline std::atomic<long> resources = 0;  ///< Made and not yet released.

 private:
  static inline detail::Driver real;

  static bool mentions(std::string_view name, std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](auto word) { return name.find(word) != std::string_view::npos; });
  }

  template <auto call, class... Args>
  static CUresult pass(Args... args) {
    const std::string_view name = (real.*call).name;
    const bool releases = mentions(name, {"Destroy", "Free", "Release", "Unload"});
    const bool may_fail =
        !releases && !mentions(name, {"Current", "ErrorName", "CaptureMode", "GetId", "CtxGetDevice"});
    if (may_fail && --countdown == 0) return CUDA_ERROR_OUT_OF_MEMORY;
    const CUresult status = (real.*call).unchecked(args...);
    if (status == CUDA_SUCCESS)
      resources += releases ? -1 : mentions(name, {"Create", "Alloc", "Retain", "LoadData"}) ? 1 : 0;
    return status;
  }
};

class SolverFaults : public ModelTest {
 protected:
  void live_a_life() {
    const std::vector<double> a{0, 2, 4, 0};
    const std::vector<double> b{2, 8};
    std::vector<double> x(2);
    BatchSolver<double> solver{{.model = model(), .streams = 1, .settings = settings()}};
    std::ignore = solver.submit(a, b, x).get();
    EXPECT_THAT(x, testing::ElementsAre(2, 1));
  }
};
ISOCTX_FOR_EACH_MODEL(SolverFaults);

TEST_P(SolverFaults, EachDriverCallMayFailWithoutALeakOrAChangeOfContext) {
  live_a_life();  // The runtime now keeps the primary context, which makes the other lives quick.
  const Saboteur saboteur;
  long errors = 0;
  for (long nth = 1; nth == 1 || Saboteur::countdown <= 0; ++nth) {
    CUcontext before = current_context();
    Saboteur::countdown = nth;
    try {
      live_a_life();
    } catch (const OutOfMemory&) {
      ++errors;
    }
    ASSERT_EQ(Saboteur::resources, 0) << "after failing call " << nth;
    ASSERT_EQ(current_context(), before);
  }
  EXPECT_GT(errors, 10);
}

}  // namespace
}  // namespace isoctx::test
