// GMRES around the harmonic operator, for the periodic steady state of a ladder whose conductances vary in
// time. The operator is built once, and its values are replaced between solves, as Newton's method would.
// Only the small Hessenberg columns leave the device while it iterates.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <isoctx/context.hpp>
#include <isoctx/cublas.hpp>
#include <isoctx/harmonic.hpp>
#include <numbers>
#include <vector>

namespace {

using Complex = isoctx::HarmonicOperator::Complex;
using isoctx::check, isoctx::DeviceSpan;
constexpr int nodes = 2000;
constexpr int harmonics = 8;            // The odd ones, of a waveform whose second half mirrors its first.
constexpr int samples = 2 * harmonics;  // Of that first half: as many unknowns as equations.
constexpr int size = nodes * samples;
constexpr int max_steps = 80;
constexpr double one = 1;
constexpr double zero = 0;
constexpr double minus_one = -1;

/// Solves apply(x) = b to a relative residual of 1e-10, and returns the number of steps.
int gmres(isoctx::Workspace& gpu, const auto& apply, DeviceSpan<const double> b, DeviceSpan<double> x) {
  cublasHandle_t blas = isoctx::cublas(gpu);
  auto basis = gpu.allocate<double>(std::size_t{size} * (max_steps + 1));
  auto overlaps = gpu.allocate<double>(max_steps);
  const auto vector = [&](std::size_t k) { return basis.span().subspan(k * size, size); };
  const auto normalize = [&](int k) {
    double norm = 0;
    check(cublasDnrm2(blas, size, vector(k).data(), 1, &norm));
    const double scale = 1 / norm;
    check(cublasDscal(blas, size, &scale, vector(k).data(), 1));
    return norm;
  };

  gpu.copy(b, vector(0));
  std::vector<double> rhs{normalize(0)};
  std::vector<std::vector<double>> triangle;  // By columns.
  std::vector<Complex> rotations;
  int steps = 0;
  for (const double goal = 1e-10 * rhs[0]; std::abs(rhs.back()) > goal && steps < max_steps;) {
    apply(vector(steps), vector(steps + 1));
    double* next = vector(++steps).data();
    check(cublasDgemv(blas, CUBLAS_OP_T, size, steps, &one, basis.data(), size, next, 1, &zero,
                      overlaps.data(), 1));
    check(cublasDgemv(blas, CUBLAS_OP_N, size, steps, &minus_one, basis.data(), size, overlaps.data(), 1,
                      &one, next, 1));
    auto& column = triangle.emplace_back(gpu.download(overlaps.span().subspan(0, steps)));
    column.push_back(normalize(steps));

    const auto rotate = [&](std::vector<double>& v, int i) {
      const Complex pair = rotations[i] * Complex{v[i], v[i + 1]};
      v[i] = pair.real();
      v[i + 1] = pair.imag();
    };
    for (int i = 0; i < steps - 1; ++i) rotate(column, i);
    rotations.push_back(std::polar(1.0, -std::atan2(column[steps], column[steps - 1])));
    rotate(column, steps - 1);
    rhs.push_back(0);
    rotate(rhs, steps - 1);
  }
  for (int k = steps - 1; k >= 0; --k) {
    rhs[k] /= triangle[k][k];
    for (int i = 0; i < k; ++i) rhs[i] -= triangle[k][i] * rhs[k];
  }
  check(cublasDgemv(blas, CUBLAS_OP_N, size, steps, &one, basis.data(), size, gpu.upload(rhs).data(), 1,
                    &zero, x.data(), 1));
  return steps;
}

/// Each node is tied to its neighbours, and to ground by a capacitor and a conductance that swings in time.
struct Ladder {
  explicit Ladder(double swing) {
    for (int node = 0; node < nodes; ++node) {
      for (int other = std::max(node - 1, 0); other < std::min(node + 2, nodes); ++other) {
        columns.push_back(other);
        for (int j = 0; j < samples; ++j) {
          g.push_back(other == node ? 4 + swing * std::cos(2 * std::numbers::pi * j / samples + node) : -1);
          c.push_back(other == node ? 0.05 : 0);
        }
      }
      row_offsets.push_back(static_cast<int>(columns.size()));
    }
  }

  std::vector<int> row_offsets{0}, columns;
  std::vector<double> g, c;
};

}  // namespace

int main() try {
  isoctx::Workspace gpu{isoctx::Context{{.settings = {.launches = isoctx::Launches::isoctx_only}}}};
  const auto active = gpu.activate();  // For cuBLAS.

  std::vector<Complex> m, w;
  std::vector<Complex> to_time(std::size_t{samples} * harmonics);  // The transpose of m, and so its inverse.
  for (int i = 0; i < harmonics; ++i) {
    w.emplace_back(0, 2 * i + 1);
    for (int j = 0; j < samples; ++j) {
      m.push_back(std::polar(std::sqrt(2.0 / samples), -std::numbers::pi * (2 * i + 1) * j / samples));
      to_time[j * harmonics + i] = m.back();
    }
  }
  const Ladder shape{0};
  isoctx::HarmonicOperator jacobian{gpu, {shape.row_offsets, shape.columns}, {harmonics, samples}};
  jacobian.set_coefficients(gpu, m, w);

  const auto inverse = gpu.upload(to_time);
  auto spectrum = gpu.allocate<Complex>(std::size_t{nodes} * harmonics);
  const auto apply = [&](DeviceSpan<const double> voltages, DeviceSpan<double> currents) {
    jacobian.apply(gpu, voltages, spectrum);
    check(cublasDgemm(isoctx::cublas(gpu), CUBLAS_OP_T, CUBLAS_OP_N, samples, nodes, samples, &one,
                      reinterpret_cast<const double*>(inverse.data()), samples,
                      reinterpret_cast<const double*>(spectrum.data()), samples, &zero, currents.data(),
                      samples));
  };

  std::vector<double> known(size);
  std::ranges::generate(known, [t = 0.0]() mutable { return t += 0.01, std::sin(t * t); });
  auto b = gpu.allocate<double>(size);
  auto x = gpu.allocate<double>(size);
  bool right = true;
  for (const double swing : {0.0, 0.5, 1.0}) {
    const Ladder ladder{swing};
    jacobian.set_values(gpu, ladder.g, ladder.c);
    apply(gpu.upload(known), b);  // The currents that give the known voltages.
    const int steps = gmres(gpu, apply, b, x);
    const bool found =
        std::ranges::equal(gpu.download(x), known, [](double u, double v) { return std::abs(u - v) < 1e-7; });
    std::printf("swing %.1f: %s solution after %d steps\n", swing, found ? "the right" : "a wrong", steps);
    right = right && found;
  }
  return right ? 0 : 1;
} catch (const isoctx::Unavailable& error) {
  std::puts(error.what());
  return 77;
}
