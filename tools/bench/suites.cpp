#include "bench/harness.hpp"

namespace isoctx::bench {

// Each is defined in the folder of its name.
Suite lu_suite();
Suite gridding_suite();
Suite harmonic_suite();
Suite contexts_suite();
Suite legacy_suite();

std::vector<Suite> suites() {
  // The contexts come first, in a fresh process: after some other rows the driver's queries cost more.
  return {contexts_suite(), lu_suite(), gridding_suite(), harmonic_suite(), legacy_suite()};
}

}  // namespace isoctx::bench
