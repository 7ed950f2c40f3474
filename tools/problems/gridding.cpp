#include "problems/gridding.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "problems/noise.hpp"
#include "problems/vector_code.hpp"

namespace isoctx::problems {
namespace {

using Complex = std::complex<float>;
constexpr double pi = std::numbers::pi;

/// Where a sample lies: x and y as the two parts, in grid sizes from the centre.
std::complex<double> position(const GriddingSpec& spec, std::size_t frame, std::size_t sample, Noise& noise) {
  if (spec.trajectory == Trajectory::random) return {noise() / 2, noise() / 2};
  const bool radial = spec.trajectory == Trajectory::radial;
  const std::size_t side = std::max(spec.shape.height, spec.shape.width);
  const std::size_t readout = radial ? side + side / 4 : 6 * side;
  const std::size_t shots = (spec.shape.samples + readout - 1) / readout;
  const std::size_t shot = sample / readout;
  const double along = static_cast<double>(sample % readout) / static_cast<double>(readout);
  const double turn = static_cast<double>(shot) / static_cast<double>(shots) +
                      static_cast<double>(frame + spec.seed % 1000) * std::numbers::phi;
  return radial ? (along - 0.5) * std::polar(1.0, pi * turn)
                : std::polar(std::sqrt(along) / 2, 2 * pi * (turn + 3 * std::sqrt(along)));
}

struct Tap {
  std::size_t cell;
  float weight;
};

/// A Gaussian window around `at` on an axis that wraps round.
void window(double at, std::size_t extent, std::span<Tap> taps) {
  const auto cells = static_cast<std::ptrdiff_t>(extent);
  const double centre = (at + 0.5) * static_cast<double>(extent);
  const double radius = static_cast<double>(taps.size()) / 2;
  auto cell = static_cast<std::ptrdiff_t>(std::ceil(centre - radius));
  for (Tap& tap : taps) {
    const auto distance = static_cast<float>((static_cast<double>(cell) - centre) / radius);
    tap = {static_cast<std::size_t>((cell++ % cells + cells) % cells), std::exp(-4 * distance * distance)};
  }
}

void shuffle_from(std::size_t first, GriddingProblem& problem, Noise& noise) {
  for (std::size_t i = first; i < problem.values.size(); ++i) {
    const std::size_t other = first + noise.below(i - first + 1);
    std::swap(problem.rows[i], problem.rows[other]);
    std::swap(problem.columns[i], problem.columns[other]);
    std::swap(problem.values[i], problem.values[other]);
  }
}

}  // namespace

std::string_view name(Trajectory trajectory) {
  return trajectory == Trajectory::radial ? "radial" : trajectory == Trajectory::spiral ? "spiral" : "random";
}

GriddingProblem::GriddingProblem(const GriddingSpec& spec) : shape{spec.shape}, frame_offsets{0} {
  Noise noise{spec.seed};
  const std::size_t entries = spec.frames * shape.samples * spec.kernel_width * spec.kernel_width;
  rows.reserve(entries);
  columns.reserve(entries);
  values.reserve(entries);
  std::vector<Tap> across(spec.kernel_width);
  std::vector<Tap> down(spec.kernel_width);
  for (std::size_t frame = 0; frame < spec.frames; ++frame) {
    for (std::size_t sample = 0; sample < shape.samples; ++sample) {
      const std::complex<double> at = position(spec, frame, sample, noise);
      const Complex phase = std::polar(1.0F, static_cast<float>(pi * noise()));
      window(at.real(), shape.width, across);
      window(at.imag(), shape.height, down);
      for (const Tap& y : down) {
        for (const Tap& x : across) {
          rows.push_back(static_cast<SparseIndex>(sample));
          columns.push_back(static_cast<SparseIndex>(y.cell * shape.width + x.cell));
          values.push_back(y.weight * x.weight * phase);
        }
      }
      weights.push_back(static_cast<float>(0.02 + std::abs(at)));
    }
    if (spec.shuffled) shuffle_from(frame_offsets.back(), *this, noise);
    frame_offsets.push_back(values.size());
  }
  samples = noise.vector<Complex>(spec.frames * shape.samples * shape.coils);
}

GriddingFrame GriddingProblem::frame(std::size_t index) const {
  const std::size_t first = frame_offsets[index];
  const std::size_t count = frame_offsets[index + 1] - first;
  const std::size_t size = shape.samples * shape.coils;
  return {.matrix = {std::span{rows}.subspan(first, count), std::span{columns}.subspan(first, count),
                     std::span{values}.subspan(first, count)},
          .samples = std::span{samples}.subspan(index * size, size)};
}

std::span<const float> GriddingProblem::frame_weights(std::size_t index) const {
  return std::span{weights}.subspan(index * shape.samples, shape.samples);
}

std::vector<Complex> random_signal(std::size_t count, std::uint64_t seed) {
  return Noise{seed}.vector<Complex>(count);
}

ISOCTX_WIDEST_VECTORS
void cpu_adjoint(const GriddingShape& shape, const GriddingFrame& frame, std::span<Complex> grid) {
  std::ranges::fill(grid, Complex{});
  const HostCoo& matrix = frame.matrix;
  for (std::size_t k = 0; k < matrix.values.size(); ++k) {
    const Complex a = matrix.values[k] * (frame.weights.empty() ? 1 : frame.weights[matrix.rows[k]]);
    // By parts, since the product of two std::complex checks for infinities and does not vectorise.
    const auto* from = reinterpret_cast<const float*>(&frame.samples[matrix.rows[k] * shape.coils]);
    auto* to = reinterpret_cast<float*>(&grid[matrix.columns[k] * shape.coils]);
#pragma omp simd
    for (std::size_t i = 0; i < 2 * shape.coils; i += 2) {
      to[i] += a.real() * from[i] + a.imag() * from[i + 1];
      to[i + 1] += a.real() * from[i + 1] - a.imag() * from[i];
    }
  }
}

}  // namespace isoctx::problems
