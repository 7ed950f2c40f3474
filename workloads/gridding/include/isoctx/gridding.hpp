#pragma once

#include <complex>
#include <cstddef>
#include <functional>
#include <isoctx/sparse.hpp>
#include <isoctx/workspace.hpp>
#include <span>
#include <variant>

namespace isoctx {

struct GriddingShape {
  std::size_t height = 0;
  std::size_t width = 0;
  std::size_t samples = 0;  ///< Of one frame and one coil.
  std::size_t coils = 1;

  [[nodiscard]] std::size_t cells() const noexcept { return height * width; }
  /// Of a frame's interpolation matrix: a row for each sample, and column y * width + x for each cell.
  [[nodiscard]] MatrixShape matrix() const noexcept { return {.rows = samples, .columns = cells()}; }
};

/// The interpolation matrices of one frame or many, in any of their forms.
using GriddingMatrices = std::variant<HostCoo, DeviceCoo, std::reference_wrapper<const StoredMatrices>>;

/// The steps between images and non-Cartesian samples, for all coils and any number of frames at once:
///
///     images --to_grids--> grids --forward--> samples --adjoint--> grids --to_images--> images
///
/// Arrays are dense, with the coil varying fastest: samples[frame][sample][coil], grids[frame][y][x][coil],
/// maps[y][x][coil], weights[frame][sample] and images[frame][y][x].
///
/// A call on device memory queues its work on the workspace's stream (see DeviceCoo::check); one on host
/// memory returns with the result. The object holds only its shape, so it serves any thread and context.
class Gridding {
 public:
  using Complex = std::complex<float>;

  explicit Gridding(const GriddingShape& shape);

  [[nodiscard]] const GriddingShape& shape() const noexcept { return shape_; }

  /// samples = A grids, with each frame's own A.
  void forward(Workspace& gpu, const GriddingMatrices& matrices, DeviceSpan<const Complex> grids,
               DeviceSpan<Complex> samples) const;
  void forward(Workspace& gpu, const GriddingMatrices& matrices, std::span<const Complex> grids,
               std::span<Complex> samples) const;

  /// grids = A^H (weights * samples), where A^H is the conjugate transpose. No weights count as ones.
  void adjoint(Workspace& gpu, const GriddingMatrices& matrices, DeviceSpan<const Complex> samples,
               DeviceSpan<Complex> grids, DeviceSpan<const float> weights = {}) const;
  void adjoint(Workspace& gpu, const GriddingMatrices& matrices, std::span<const Complex> samples,
               std::span<Complex> grids, std::span<const float> weights = {}) const;

  /// grids = FFT(maps * images). The FFT is unitary, and has its origin at (height / 2, width / 2) on both
  /// sides. With no maps there is an image for each coil, laid out as grids are, and it may be in place.
  void to_grids(Workspace& gpu, DeviceSpan<const Complex> images, DeviceSpan<Complex> grids,
                DeviceSpan<const Complex> maps = {}) const;
  void to_grids(Workspace& gpu, std::span<const Complex> images, std::span<Complex> grids,
                std::span<const Complex> maps = {}) const;

  /// The adjoint of to_grids: images = the sum over coils of conj(maps) * inverse FFT(grids).
  /// The call on device memory uses `grids` as scratch space.
  void to_images(Workspace& gpu, DeviceSpan<Complex> grids, DeviceSpan<Complex> images,
                 DeviceSpan<const Complex> maps = {}) const;
  void to_images(Workspace& gpu, std::span<const Complex> grids, std::span<Complex> images,
                 std::span<const Complex> maps = {}) const;

 private:
  GriddingShape shape_;
};

}  // namespace isoctx
