#include <cmath>
#include <isoctx/error.hpp>
#include <numbers>
#include <vector>

#include "gridding/src/fft_kernels.hpp"
#include "twin.hpp"

namespace isoctx::detail {
namespace {

void transform_line(const FftPass& pass, std::span<const std::complex<double>> roots, std::size_t outer,
                    std::size_t inner) {
  const std::size_t n = pass.length;
  const auto place = [&](std::size_t i) { return (outer * n + i) * pass.inner + inner; };
  const auto map = [&](std::size_t i) {
    return number(pass.maps[place(i) % (pass.map_rows * n * pass.inner)]);
  };
  std::vector<std::complex<double>> x(n);
  for (std::size_t i = 0; i < n; ++i) {
    x[i] = pass.coil_step == CoilStep::spread ? number(pass.input[outer * n + i]) * map(i)
                                              : number(pass.input[place(i)]);
  }
  for (std::size_t k = 0; k < n; ++k) {
    std::complex<double> sum;
    for (std::size_t i = 0; i < n; ++i) sum += x[i] * roots[(i + n - n / 2) * (k + n - n / 2) % n];
    if (pass.coil_step == CoilStep::combine) {
      float2& pixel = pass.output[outer * n + k];
      pixel = as_float2(std::conj(map(k)) * sum + (inner == 0 ? 0 : number(pixel)));
    } else {
      pass.output[place(k)] = as_float2(sum);
    }
  }
}

}  // namespace

void transform_directly(const Queue& queue, const FftPass& pass, const FftPlan& plan) {
  if (plan.stage_count < 2 || plan.last().pieces * plan.last().radix != plan.length || plan.blocks == 0 ||
      plan.width * plan.depth > most_fft_threads ||
      plan.memory.end * sizeof(float2) > queue.device.shared_bytes_per_block) {
    throw Error{"no kernel could run this plan"};
  }
  queue_twin(queue, [=] {
    std::vector<std::complex<double>> roots(pass.length);
    const double turn = (pass.inverse ? 2 : -2) * std::numbers::pi / pass.length;
    for (std::uint32_t k = 0; k < pass.length; ++k)
      roots[k] = std::polar(1 / std::sqrt(pass.length), turn * k);
    for (std::size_t line = 0; line < plan.lines; ++line)
      transform_line(pass, roots, line / pass.inner, line % pass.inner);
  });
}

void transform_by_chirp(const Queue& queue, const FftPass& pass, const FftPlan& plan) {
  transform_directly(queue, pass, plan);
}

}  // namespace isoctx::detail
