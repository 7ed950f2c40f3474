// The product at the heart of harmonic balance, y_i = sum_j m_ij (G_j + w_i C_j) x_j, for a chain of nodes.
// One operator is built, and worker threads each apply it to a vector of their own.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <isoctx/harmonic.hpp>
#include <isoctx/isoctx.hpp>
#include <numbers>
#include <random>
#include <vector>

namespace {

using Complex = isoctx::HarmonicOperator::Complex;
constexpr int nodes = 100;
constexpr std::size_t harmonics = 30;
constexpr std::size_t samples = 128;

std::vector<double> random_numbers(std::size_t count, unsigned seed) {
  std::vector<double> numbers(count);
  std::ranges::generate(
      numbers, [random = std::mt19937{seed}]() mutable { return std::normal_distribution{}(random); });
  return numbers;
}

struct Circuit {
  Circuit() {
    for (int node = 0; node < nodes; ++node) {
      for (int other = std::max(node - 1, 0); other < std::min(node + 2, nodes); ++other)
        columns.push_back(other);
      row_offsets.push_back(static_cast<int>(columns.size()));
    }
    g = random_numbers(columns.size() * samples, 1);
    c = random_numbers(columns.size() * samples, 2);
    for (std::size_t i = 0; i < harmonics; ++i) {
      w.emplace_back(0, i);
      for (std::size_t j = 0; j < samples; ++j)
        m.push_back(std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(i * j) / samples));
    }
  }

  /// One element of y, term by term.
  [[nodiscard]] Complex expected(const std::vector<double>& x, std::size_t node, std::size_t i) const {
    Complex sum;
    for (int k = row_offsets[node]; k < row_offsets[node + 1]; ++k) {
      for (std::size_t j = 0; j < samples; ++j) {
        sum += m[i * samples + j] * (g[k * samples + j] + w[i] * c[k * samples + j]) *
               x[columns[k] * samples + j];
      }
    }
    return sum;
  }

  std::vector<int> row_offsets{0}, columns;
  std::vector<double> g, c;
  std::vector<Complex> m, w;
};

}  // namespace

int main() try {
  const Circuit circuit;
  isoctx::WorkerPool pool{{.threads = 4, .settings = {.launches = isoctx::Launches::isoctx_only}}};
  const isoctx::ReadOnly jacobian{[&](isoctx::Workspace& gpu) {  // Built once, or once per isolated context.
    isoctx::HarmonicOperator result{gpu, {circuit.row_offsets, circuit.columns}, {harmonics, samples}};
    result.set_values(gpu, circuit.g, circuit.c);
    result.set_coefficients(gpu, circuit.m, circuit.w);
    return result;
  }};

  std::vector<isoctx::Future<bool>> checks(8);
  for (unsigned seed = 10; auto& check : checks) {
    check = pool.submit([&, x = random_numbers(nodes * samples, seed++)](isoctx::Workspace& gpu) {
      std::vector<Complex> y(nodes * harmonics);
      jacobian.on(gpu).apply(gpu, x, y);
      for (std::size_t at = 0; at < y.size(); ++at) {
        if (!(std::abs(y[at] - circuit.expected(x, at / harmonics, at % harmonics)) < 1e-9)) return false;
      }
      return true;
    });
  }
  const auto right = std::ranges::count_if(checks, [](auto& check) { return check.get(); });
  std::printf("%td of %zu products are right\n", right, checks.size());
  return right == std::ssize(checks) ? 0 : 1;
} catch (const isoctx::Unavailable& error) {
  std::puts(error.what());
  return 77;
}
