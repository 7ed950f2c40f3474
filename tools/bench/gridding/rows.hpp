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

struct TransformSpec {
  GriddingShape shape;
  std::size_t frames;
  Direction direction;  ///< Forward is to_grids.
  bool with_maps;
};

/// The FFT alone.
[[nodiscard]] Outcome measure_transform(Workspace& gpu, const TransformSpec& spec, const Effort& effort);

/// The pipeline on frames in ordinary memory, and on frames in pinned memory.
[[nodiscard]] Outcome measure_pipeline(Workspace& gpu, const problems::GriddingSpec& spec);
[[nodiscard]] Outcome measure_link(Workspace& gpu, const problems::GriddingSpec& spec);

[[nodiscard]] Outcome measure_sense(Workspace& gpu, const problems::GriddingSpec& spec);

/// One of the `frames` equal parts of an array on the device.
template <DeviceRange R>
[[nodiscard]] auto download_frame(Workspace& gpu, const R& array, std::size_t frame, std::size_t frames) {
  const std::size_t size = array.size() / frames;
  return gpu.download(array.span().subspan(frame * size, size));
}

}  // namespace isoctx::bench
