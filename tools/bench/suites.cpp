#include "bench/harness.hpp"

namespace isoctx::bench {

// Each is defined in the folder of its name.
Suite lu_suite();
Suite gridding_suite();
Suite harmonic_suite();
Suite contexts_suite();
Suite legacy_suite();

std::vector<Suite> suites() {
  return {lu_suite(), gridding_suite(), harmonic_suite(), contexts_suite(), legacy_suite()};
}

}  // namespace isoctx::bench
