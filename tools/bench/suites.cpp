#include "bench/harness.hpp"

namespace isoctx::bench {

// Each is defined in the folder of its name.

std::vector<Suite> suites() {
  return {
  };
}

}  // namespace isoctx::bench
