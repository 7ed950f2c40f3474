#include <cmath>
#include <numbers>

#include "problems/gridding.hpp"

namespace isoctx::problems {
namespace {

using Complex = std::complex<float>;
using Precise = std::complex<double>;

std::vector<Complex> rounded(const std::vector<Precise>& numbers) { return {numbers.begin(), numbers.end()}; }

std::size_t frame_count(const HostCoo& matrices) {
  return matrices.frame_offsets.empty() ? 1 : matrices.frame_offsets.size() - 1;
}

/// Calls `visit(sample, cell, value)`, with samples and cells numbered through all frames.
void for_each_entry(const GriddingShape& shape, const HostCoo& matrices, const auto& visit) {
  std::size_t frame = 0;
  for (std::size_t k = 0; k < matrices.values.size(); ++k) {
    while (!matrices.frame_offsets.empty() && k >= matrices.frame_offsets[frame + 1]) ++frame;
    visit(frame * shape.samples + matrices.rows[k], frame * shape.cells() + matrices.columns[k],
          Precise{matrices.values[k]});
  }
}

/// The centred, unitary Fourier sum along the middle axis of data[outer][length][inner].
std::vector<Precise> fourier_sum(const std::vector<Precise>& data, std::size_t length, std::size_t inner,
                                 double sign) {
  const auto n = static_cast<double>(length);
  const std::size_t centre = length / 2;
  std::vector<Precise> roots(length);
  for (std::size_t k = 0; k < length; ++k)
    roots[k] = std::polar(1 / std::sqrt(n), sign * 2 * std::numbers::pi * static_cast<double>(k) / n);
  std::vector<Precise> result(data.size());
  for (std::size_t start = 0; start < data.size(); start += length * inner) {
    for (std::size_t k = 0; k < length; ++k) {
      for (std::size_t p = 0; p < length; ++p) {
        const Precise root = roots[(k + length - centre) * (p + length - centre) % length];
        for (std::size_t i = 0; i < inner; ++i)
          result[start + k * inner + i] += root * data[start + p * inner + i];
      }
    }
  }
  return result;
}

std::vector<Precise> fourier_sum(const GriddingShape& shape, const std::vector<Precise>& data, double sign) {
  return fourier_sum(fourier_sum(data, shape.width, shape.coils, sign), shape.height,
                     shape.width * shape.coils, sign);
}

}  // namespace

std::vector<Complex> reference_forward(const GriddingShape& shape, const HostCoo& matrices,
                                       std::span<const Complex> grids) {
  std::vector<Precise> samples(frame_count(matrices) * shape.samples * shape.coils);
  for_each_entry(shape, matrices, [&](std::size_t sample, std::size_t cell, Precise value) {
    for (std::size_t coil = 0; coil < shape.coils; ++coil) {
      samples[sample * shape.coils + coil] += value * Precise{grids[cell * shape.coils + coil]};
    }
  });
  return rounded(samples);
}

std::vector<Complex> reference_adjoint(const GriddingShape& shape, const HostCoo& matrices,
                                       std::span<const Complex> samples, std::span<const float> weights) {
  std::vector<Precise> grids(frame_count(matrices) * shape.cells() * shape.coils);
  for_each_entry(shape, matrices, [&](std::size_t sample, std::size_t cell, Precise value) {
    const Precise factor = std::conj(value) * (weights.empty() ? 1.0 : weights[sample]);
    for (std::size_t coil = 0; coil < shape.coils; ++coil) {
      grids[cell * shape.coils + coil] += factor * Precise{samples[sample * shape.coils + coil]};
    }
  });
  return rounded(grids);
}

std::vector<Complex> reference_to_grids(const GriddingShape& shape, std::span<const Complex> images,
                                        std::span<const Complex> maps) {
  std::vector<Precise> by_coil(images.size() * (maps.empty() ? 1 : shape.coils));
  for (std::size_t i = 0; i < by_coil.size(); ++i) {
    by_coil[i] =
        maps.empty() ? Precise{images[i]} : Precise{maps[i % maps.size()]} * Precise{images[i / shape.coils]};
  }
  return rounded(fourier_sum(shape, by_coil, -1));
}

std::vector<Complex> reference_to_images(const GriddingShape& shape, std::span<const Complex> grids,
                                         std::span<const Complex> maps) {
  const std::vector<Precise> by_coil = fourier_sum(shape, {grids.begin(), grids.end()}, +1);
  if (maps.empty()) return rounded(by_coil);
  std::vector<Precise> images(grids.size() / shape.coils);
  for (std::size_t i = 0; i < by_coil.size(); ++i) {
    images[i / shape.coils] += std::conj(Precise{maps[i % maps.size()]}) * by_coil[i];
  }
  return rounded(images);
}

}  // namespace isoctx::problems
