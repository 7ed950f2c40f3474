#include "bench/gridding/vendor_fft.hpp"

#include <algorithm>
#include <cmath>
#include <isoctx/cublas.hpp>
#include <numbers>
#include <vector>

namespace isoctx::bench {
namespace {

std::vector<Complex> folded_maps(const GriddingShape& shape, std::span<const Complex> maps) {
  const std::size_t size = std::max(maps.size(), shape.cells());
  const float scale = 1 / std::sqrt(static_cast<float>(shape.cells()));
  std::vector<Complex> folded(2 * size);
  for (std::size_t cell = 0; cell < shape.cells(); ++cell) {
    const Complex factor = scale * centring_phase(shape, cell);
    for (std::size_t at = cell, map = cell * shape.coils; at < size; at += shape.cells(), ++map) {
      folded[at] = maps.empty() ? factor : factor * maps[map];
      folded[size + at] = std::conj(folded[at]);
    }
  }
  return folded;
}

}  // namespace

Complex centring_phase(const GriddingShape& shape, std::size_t cell) {
  const auto turns = [](std::size_t position, std::size_t length) {
    const double centre = std::floor(static_cast<double>(length) / 2);
    return centre * (static_cast<double>(position) - centre / 2) / static_cast<double>(length);
  };
  const double both = turns(cell / shape.width, shape.height) + turns(cell % shape.width, shape.width);
  return std::polar(1.0F, static_cast<float>(2 * std::numbers::pi * (both - std::round(both))));
}

FftShape planar_fft(const GriddingShape& shape, std::size_t frames) {
  return {.extents = {static_cast<long long>(shape.height), static_cast<long long>(shape.width)},
          .batch = static_cast<long long>(frames) * static_cast<long long>(shape.coils)};
}

VendorFft::VendorFft(Workspace& gpu, const GriddingShape& shape, std::size_t frames,
                     std::span<const Complex> maps, Planes planes)
    : gpu_{gpu},
      shape_{shape},
      frames_{frames},
      maps_{maps.empty() ? 1 : shape.coils},
      planes_{planes},
      plan_{planar_fft(shape, frames)},
      factors_{gpu.upload(folded_maps(shape, maps))},
      ones_{gpu.upload(std::vector<Complex>(maps_, 1))} {
  plan_.reset(gpu.stream().get());
}

void VendorFft::to_grids(const Complex* images, Complex* grids) {
  const std::size_t cells = shape_.cells();
  if (maps_ == 1) {
    weigh(factors_.data(), images, grids, cells, frames_ * shape_.coils);
  } else if (planes_ == Planes::by_coil) {
    for (std::size_t map = 0; map < maps_; ++map)
      weigh(factors_.data() + map * cells, images, grids + map * frames_ * cells, cells, frames_);
  } else {
    for (std::size_t frame = 0; frame < frames_; ++frame)
      weigh(images + frame * cells, factors_.data(), grids + frame * maps_ * cells, cells, maps_);
  }
  transform(grids, CUFFT_FORWARD);
}

void VendorFft::to_images(Complex* grids, Complex* images) {
  const std::size_t cells = shape_.cells();
  const Complex* conjugates = factors_.data() + maps_ * cells;
  transform(grids, CUFFT_INVERSE);
  if (maps_ == 1) return weigh(conjugates, grids, images, cells, frames_ * shape_.coils);

  const auto coils = static_cast<int>(maps_);
  if (planes_ == Planes::by_coil) {
    const std::size_t plane = frames_ * cells;
    for (std::size_t map = 0; map < maps_; ++map)
      weigh(conjugates + map * cells, grids + map * plane, grids + map * plane, cells, frames_);
    const auto rows = static_cast<int>(plane);
    check(cublasCgemv(cublas(gpu_), CUBLAS_OP_N, rows, coils, &one, native(grids), rows, native(ones_.data()),
                      1, &zero, native(images), 1));
  } else {
    weigh(conjugates, grids, grids, maps_ * cells, frames_);
    const auto rows = static_cast<int>(cells);
    check(cublasCgemvStridedBatched(cublas(gpu_), CUBLAS_OP_N, rows, coils, &one, native(grids), rows,
                                    static_cast<long long>(rows) * coils, native(ones_.data()), 1, 0, &zero,
                                    native(images), 1, rows, static_cast<int>(frames_)));
  }
}

void VendorFft::weigh(const Complex* factors, const Complex* from, Complex* to, std::size_t rows,
                      std::size_t columns) {
  const auto height = static_cast<int>(rows);
  check(cublasCdgmm(cublas(gpu_), CUBLAS_SIDE_LEFT, height, static_cast<int>(columns), native(from), height,
                    native(factors), 1, native(to), height));
}

void VendorFft::transform(Complex* grids, int direction) {
  check(cufftExecC2C(plan_.get(), native(grids), native(grids), direction));
}

}  // namespace isoctx::bench
