#pragma once

// Inputs for gridding, an independent reference, and the best implementation on the CPU.

#include <complex>
#include <cstddef>
#include <cstdint>
#include <isoctx/gridding.hpp>
#include <isoctx/gridding_pipeline.hpp>
#include <span>
#include <string_view>
#include <vector>

namespace isoctx::problems {

enum class Trajectory : std::uint8_t { radial, spiral, random };

[[nodiscard]] std::string_view name(Trajectory trajectory);

struct GriddingSpec {
  GriddingShape shape{.height = 160, .width = 160, .samples = 3000, .coils = 12};
  std::size_t frames = 1;
  std::size_t kernel_width = 7;  ///< A sample touches this many cells squared.
  Trajectory trajectory = Trajectory::radial;
  bool shuffled = false;  ///< Entries in random order, not sample by sample.
  std::uint64_t seed = 1;
};

/// Frames that each have a trajectory of their own, in the layouts of Gridding.
struct GriddingProblem {
  explicit GriddingProblem(const GriddingSpec& spec);

  [[nodiscard]] std::size_t frames() const noexcept { return frame_offsets.size() - 1; }
  [[nodiscard]] HostCoo matrices() const noexcept { return {rows, columns, values, frame_offsets}; }
  /// Without its weights, which frame_weights() gives.
  [[nodiscard]] GriddingFrame frame(std::size_t index) const;
  [[nodiscard]] std::span<const float> frame_weights(std::size_t index) const;

  GriddingShape shape;
  std::vector<SparseIndex> rows;
  std::vector<SparseIndex> columns;
  std::vector<std::complex<float>> values;
  std::vector<std::size_t> frame_offsets;
  std::vector<std::complex<float>> samples;
  std::vector<float> weights;
};

/// Numbers with both parts uniform in [-1, 1), for grids, images and maps.
[[nodiscard]] std::vector<std::complex<float>> random_signal(std::size_t count, std::uint64_t seed);

/// The four calls of Gridding by their definitions, in double precision.
[[nodiscard]] std::vector<std::complex<float>> reference_forward(const GriddingShape& shape,
                                                                 const HostCoo& matrices,
                                                                 std::span<const std::complex<float>> grids);
[[nodiscard]] std::vector<std::complex<float>> reference_adjoint(const GriddingShape& shape,
                                                                 const HostCoo& matrices,
                                                                 std::span<const std::complex<float>> samples,
                                                                 std::span<const float> weights = {});
[[nodiscard]] std::vector<std::complex<float>> reference_to_grids(
    const GriddingShape& shape, std::span<const std::complex<float>> images,
    std::span<const std::complex<float>> maps = {});
[[nodiscard]] std::vector<std::complex<float>> reference_to_images(
    const GriddingShape& shape, std::span<const std::complex<float>> grids,
    std::span<const std::complex<float>> maps = {});

/// A right result has a relative_error (see error.hpp) below this.
inline constexpr double gridding_tolerance = 2e-5;

/// Gridding::adjoint for one frame on the calling thread. Callers deal frames to threads.
void cpu_adjoint(const GriddingShape& shape, const GriddingFrame& frame, std::span<std::complex<float>> grid);

}  // namespace isoctx::problems
