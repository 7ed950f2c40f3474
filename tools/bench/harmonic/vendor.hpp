#pragma once

#include <complex>
#include <cstdint>
#include <isoctx/workspace.hpp>
#include <string>
#include <vector>

#include "bench/timing.hpp"
#include "problems/harmonic.hpp"

namespace isoctx::bench {

struct VendorResult {
  Measurement seconds;
  std::string label;
  std::vector<std::complex<double>> y;  ///< In our layout.
};

enum class BlockFormat : std::uint8_t { csr, sliced_ell };

/// Whether the format suits the pattern: sliced ELL pads each row to the longest of its slice.
[[nodiscard]] bool suits(BlockFormat format, const problems::HarmonicProblem& problem);

/// Two block-diagonal cusparseSpMV and one real GEMM, by the fastest algorithm and layout of y, on a stream
/// or as a graph.
[[nodiscard]] VendorResult vendor_harmonic(Workspace& gpu, const problems::HarmonicProblem& problem,
                                           BlockFormat format, const Effort& effort);

}  // namespace isoctx::bench
