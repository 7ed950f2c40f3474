#pragma once

#include <complex>
#include <isoctx/workspace.hpp>
#include <vector>

#include "bench/harness.hpp"
#include "problems/gridding.hpp"

namespace isoctx::bench {

enum class Direction : std::uint8_t { forward, adjoint };

/// A product straight from COO on the device.
[[nodiscard]] Outcome measure_product(Workspace& gpu, const problems::GriddingSpec& spec, Direction direction,
                                      const Effort& effort = {});

/// The pipeline on frames in ordinary memory, and on frames in pinned memory. The grid's sides must be
/// multiples of 4, here and for the solver, so that the baselines can centre their FFT by changing signs.
[[nodiscard]] Outcome measure_pipeline(Workspace& gpu, const problems::GriddingSpec& spec);
[[nodiscard]] Outcome measure_link(Workspace& gpu, const problems::GriddingSpec& spec);

[[nodiscard]] Outcome measure_sense(Workspace& gpu, const problems::GriddingSpec& spec);

/// The sign that, applied before and after a plain FFT, centres it.
[[nodiscard]] inline float centring_sign(const GriddingShape& shape, std::size_t cell) {
  return (cell / shape.width + cell % shape.width) % 2 == 0 ? 1.0F : -1.0F;
}

/// One of the `frames` equal parts of an array on the device.
template <DeviceRange R>
[[nodiscard]] auto download_frame(Workspace& gpu, const R& array, std::size_t frame, std::size_t frames) {
  const std::size_t size = array.size() / frames;
  return gpu.download(array.span().subspan(frame * size, size));
}

}  // namespace isoctx::bench
