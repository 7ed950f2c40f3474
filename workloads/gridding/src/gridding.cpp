#include <algorithm>
#include <isoctx/detail/timeline.hpp>
#include <isoctx/error.hpp>
#include <isoctx/gridding.hpp>

#include "arguments.hpp"
#include "coo.hpp"
#include "fft.hpp"
#include "native.hpp"
#include "product.hpp"

namespace isoctx {
namespace {

using Complex = Gridding::Complex;
using detail::CoilStep;

constexpr std::size_t max_coils = std::size_t{1} << 20U;
constexpr std::size_t max_row_size = std::size_t{1} << 28U;  // Kernels keep its bytes in 32 bits.

constexpr std::string_view grids_name = "the array of grids";
constexpr std::string_view samples_name = "the array of samples";

void multiply(Workspace& gpu, const GriddingMatrices& matrices, const detail::Product& product) {
  std::visit([&](const auto& form) { detail::multiply(gpu, form, product); }, matrices);
}

/// Runs `call(input, output)` on device copies of two host arrays.
void through_device(Workspace& gpu, std::span<const Complex> input, std::span<Complex> output,
                    const auto& call) {
  auto from = gpu.upload(input);
  auto to = gpu.allocate<Complex>(output.size());
  call(from.span(), to.span());
  gpu.download(to, output);
}

/// The two passes of a 2-D FFT between images and grids, whose sizes and addresses it checks.
class Fft {
 public:
  Fft(const Workspace& gpu, const GriddingShape& shape, DeviceSpan<const Complex> images,
      DeviceSpan<const Complex> grids, DeviceSpan<const Complex> maps)
      : gpu_{gpu}, shape_{shape}, maps_{maps} {
    const std::size_t grid = shape.cells() * shape.coils;
    frames_ = grid == 0 ? 0 : std::max<std::size_t>(grids.size() / grid, grids.empty() ? 0 : 1);
    detail::require_array(gpu, grids, frames_ * grid, grids_name);
    detail::require_array(gpu, images, frames_ * (maps.empty() ? grid : shape.cells()),
                          "the array of images");
    if (!maps.empty()) detail::require_array(gpu, maps, grid, "the array of maps");
    detail::require_apart(maps.bytes(), grids.bytes());
    if (!maps.empty() || images.data() != grids.data()) detail::require_apart(images.bytes(), grids.bytes());
    detail::require_at_most(frames_ * std::max(shape.height, shape.width) * shape.coils,
                            detail::max_sparse_index, "the number of lines to transform");
    detail::require_fft_length(gpu.device(), std::max(shape.height, shape.width));
  }

  void along_rows(const Complex* from, Complex* to, bool inverse) const {
    const CoilStep step = maps_.empty() ? CoilStep::none : inverse ? CoilStep::combine : CoilStep::spread;
    pass(from, to, {frames_ * shape_.height, shape_.width, shape_.coils}, inverse, step);
  }

  void along_columns(Complex* grids, bool inverse) const {
    pass(grids, grids, {frames_, shape_.height, shape_.width * shape_.coils}, inverse, CoilStep::none);
  }

 private:
  void pass(const Complex* from, Complex* to, std::array<std::size_t, 3> extents, bool inverse,
            CoilStep step) const {
    if (frames_ == 0) return;
    const detail::TimelineRange range{"isoctx FFT"};
    const auto active = gpu_.activate();
    detail::transform(detail::queue_of(gpu_), {.input = detail::native(from),
                                               .output = detail::native(to),
                                               .outer = extents[0],
                                               .length = static_cast<std::uint32_t>(extents[1]),
                                               .inner = static_cast<std::uint32_t>(extents[2]),
                                               .inverse = inverse,
                                               .coil_step = step,
                                               .maps = detail::native(maps_.data()),
                                               .map_rows = static_cast<std::uint32_t>(shape_.height)});
  }

  const Workspace& gpu_;
  const GriddingShape& shape_;
  DeviceSpan<const Complex> maps_;
  std::size_t frames_;
};

}  // namespace

Gridding::Gridding(const GriddingShape& shape) : shape_{shape} {
  using detail::element_count, detail::max_sparse_index, detail::require_at_most;
  if (shape.coils == 0) throw InvalidArgument{"gridding needs at least one coil"};
  require_at_most(shape.coils, max_coils, "the number of coils");
  require_at_most(shape.samples, max_sparse_index, "the number of samples");
  require_at_most(element_count({shape.height, shape.width}), max_sparse_index, "the number of cells");
  require_at_most(element_count({std::max<std::size_t>(shape.width, 1), shape.coils}), max_row_size,
                  "the width times the coils");
}

void Gridding::forward(Workspace& gpu, const GriddingMatrices& matrices, DeviceSpan<const Complex> grids,
                       DeviceSpan<Complex> samples) const {
  multiply(gpu, matrices,
           {.shape = shape_.matrix(),
            .width = shape_.coils,
            .adjoint = false,
            .input = grids,
            .output = samples,
            .input_name = grids_name,
            .output_name = samples_name});
}

void Gridding::adjoint(Workspace& gpu, const GriddingMatrices& matrices, DeviceSpan<const Complex> samples,
                       DeviceSpan<Complex> grids, DeviceSpan<const float> weights) const {
  multiply(gpu, matrices,
           {.shape = shape_.matrix(),
            .width = shape_.coils,
            .adjoint = true,
            .input = samples,
            .output = grids,
            .weights = weights,
            .input_name = samples_name,
            .output_name = grids_name});
}

void Gridding::to_grids(Workspace& gpu, DeviceSpan<const Complex> images, DeviceSpan<Complex> grids,
                        DeviceSpan<const Complex> maps) const {
  const Fft fft{gpu, shape_, images, grids, maps};
  fft.along_rows(images.data(), grids.data(), false);
  fft.along_columns(grids.data(), false);
}

void Gridding::to_images(Workspace& gpu, DeviceSpan<Complex> grids, DeviceSpan<Complex> images,
                         DeviceSpan<const Complex> maps) const {
  const Fft fft{gpu, shape_, images, grids, maps};
  detail::require_apart(maps.bytes(), images.bytes());
  fft.along_columns(grids.data(), true);
  fft.along_rows(grids.data(), images.data(), true);
}

void Gridding::forward(Workspace& gpu, const GriddingMatrices& matrices, std::span<const Complex> grids,
                       std::span<Complex> samples) const {
  through_device(gpu, grids, samples, [&](auto from, auto to) { forward(gpu, matrices, from, to); });
}

void Gridding::adjoint(Workspace& gpu, const GriddingMatrices& matrices, std::span<const Complex> samples,
                       std::span<Complex> grids, std::span<const float> weights) const {
  through_device(gpu, samples, grids,
                 [&](auto from, auto to) { adjoint(gpu, matrices, from, to, gpu.upload(weights)); });
}

void Gridding::to_grids(Workspace& gpu, std::span<const Complex> images, std::span<Complex> grids,
                        std::span<const Complex> maps) const {
  through_device(gpu, images, grids, [&](auto from, auto to) { to_grids(gpu, from, to, gpu.upload(maps)); });
}

void Gridding::to_images(Workspace& gpu, std::span<const Complex> grids, std::span<Complex> images,
                         std::span<const Complex> maps) const {
  through_device(gpu, grids, images, [&](auto from, auto to) { to_images(gpu, from, to, gpu.upload(maps)); });
}

}  // namespace isoctx
