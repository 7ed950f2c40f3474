#pragma once

// Gridding::to_grids and to_images on cuFFT and cuBLAS.

#include <cstdint>
#include <isoctx/cufft.hpp>
#include <isoctx/gridding.hpp>
#include <span>

#include "bench/gridding/numbers.hpp"

namespace isoctx::bench {

/// The phase that, applied before and after a plain FFT, centres it. The inverse takes its conjugate.
[[nodiscard]] Complex centring_phase(const GriddingShape& shape, std::size_t cell);

/// Plain FFTs of `frames` frames, each coil's grid contiguous.
[[nodiscard]] FftShape planar_fft(const GriddingShape& shape, std::size_t frames);

/// Grids as [coil][frame][cell] or as [frame][coil][cell].
enum class Planes : std::uint8_t { by_coil, by_frame };

/// Scaling and centring cost it at most the pass that coil maps take: its grids lack their centring_phase,
/// which a solver would fold into its matrices. With no maps, images are laid out as grids are. It needs the
/// context current.
class VendorFft {
 public:
  VendorFft(Workspace& gpu, const GriddingShape& shape, std::size_t frames, std::span<const Complex> maps,
            Planes planes);

  void to_grids(const Complex* images, Complex* grids);
  /// Overwrites the grids.
  void to_images(Complex* grids, Complex* images);
  /// The bare FFT, in place.
  void transform(Complex* grids, int direction);

 private:
  /// Multiplies each of `columns` columns of `rows` numbers by `factors`.
  void weigh(const Complex* factors, const Complex* from, Complex* to, std::size_t rows, std::size_t columns);

  Workspace& gpu_;
  GriddingShape shape_;
  std::size_t frames_;
  std::size_t maps_;  ///< 1 if there are none.
  Planes planes_;
  CufftPlan plan_;
  Buffer<Complex> factors_;  ///< [map][cell], and then their conjugates.
  Buffer<Complex> ones_;
};

}  // namespace isoctx::bench
