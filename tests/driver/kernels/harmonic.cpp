#include <vector>

#include "harmonic/src/gemm.hpp"
#include "twin.hpp"

namespace isoctx::detail {
namespace {

/// G x and C x, as the two parts of a complex number.
std::complex<double> sum_stretch(const SparseProducts& in, Stretch stretch, std::size_t sample) {
  std::complex<double> sum;
  for (std::int32_t k = stretch.first; k < stretch.first + std::abs(stretch.count); ++k) {
    const std::size_t at = std::size_t{in.samples} * k + sample;
    sum += stretch.count < 0
               ? number(in.piece_sums[at])
               : std::complex{in.g[at], in.c[at]} * in.x[std::size_t{in.samples} * in.columns[k] + sample];
  }
  return sum;
}

/// `factor(harmonic, sample, 0 or 1)` is what multiplies G x or C x.
void queue_mixing(const Queue& queue, const SparseProducts& in, const Mixing& out, const auto& factor) {
  queue_twin(queue, [=] {
    std::vector<std::complex<double>> sums(in.samples);
    for (std::size_t row = out.first_row; row < out.end_row; ++row) {
      for (std::size_t j = 0; j < in.samples; ++j) sums[j] = sum_stretch(in, in.rows[row], j);
      for (std::size_t i = 0; i < out.harmonics; ++i) {
        double2& y = out.y[row * out.y_stride + i];
        auto sum = out.add ? number(y) : 0;
        for (std::size_t j = 0; j < in.samples; ++j)
          sum += factor(i, j, 0) * sums[j].real() + factor(i, j, 1) * sums[j].imag();
        y = as_double2(sum);
      }
    }
  });
}

}  // namespace

void sum_pieces(const Queue& queue, const SparseProducts& products, std::uint32_t pieces) {
  queue_twin(queue, [=] {
    for (std::size_t i = 0; i < std::size_t{pieces} * products.samples; ++i) {
      products.piece_sums[i] =
          as_double2(sum_stretch(products, products.pieces[i / products.samples], i % products.samples));
    }
  });
}

void mix_rows(const Queue& queue, const SparseProducts& products, const Mixing& mixing) {
  queue_mixing(queue, products, mixing, [=](std::size_t i, std::size_t j, int part) {
    return number(mixing.m[i * products.samples + j]) * (part == 0 ? 1 : number(mixing.w[i]));
  });
}

void write_mixing_matrix(const Queue& queue, std::span<const double2> m, std::span<const double2> w,
                         double2* matrix) {
  queue_twin(queue, [=] {
    const std::size_t samples = m.size() / w.size();
    for (std::size_t at = 0; at < m.size(); ++at) {
      double2* pair = matrix + at % samples * 2 * w.size() + at / samples;
      pair[0] = m[at];
      pair[w.size()] = as_double2(number(m[at]) * number(w[at / samples]));
    }
  });
}

void mix_rows_by_gemm(Workspace& gpu, const SparseProducts& products, const Mixing& mixing,
                      const double2* matrix) {
  queue_mixing(queue_of(gpu), products, mixing, [=](std::size_t i, std::size_t j, int part) {
    return number(matrix[(2 * j + part) * mixing.y_stride + i]);
  });
}

}  // namespace isoctx::detail
