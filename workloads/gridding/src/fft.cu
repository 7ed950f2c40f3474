// One pass of the centred FFT, for any length, on data whose coils are interleaved.
//
// A block owns a few neighbouring lines, one for each threadIdx.x, so its accesses are contiguous whichever
// way the lines run. It takes them through Stockham stages of large radix. The first stage reads device
// memory and the last writes it, so each number crosses the memory bus once, and centring, scaling and coil
// maps are folded into those two accesses. The inverse is the same transform between two conjugations.

#include <algorithm>
#include <cmath>

#include "ceil_div.hpp"
#include "column.cuh"
#include "fft_kernels.hpp"
#include "launch.cuh"
#include "small_dft.cuh"

namespace isoctx::detail {
namespace {

struct Tuning {
  static constexpr std::uint32_t threads = 256;          // At most.
  static constexpr std::uint32_t blocks = 4;             // On a multiprocessor.
  static constexpr std::uint32_t first_radix = 8;        // The least with enough loads in flight.
  static constexpr std::uint32_t lines = 16;             // Of a block, at most: 128 bytes side by side.
  static constexpr std::size_t shared_bytes = 72 << 10;  // Beyond this a block takes fewer lines.
  /// Those with a butterfly in registers, best first. Any other factor gets a stage of plain sums.
  using Radices = std::integer_sequence<int, 16, 12, 10, 8, 7, 6, 5, 4, 3, 2, 1>;
};

struct Plan {
  std::uint32_t stages;
  std::uint32_t radices[16];
  std::uint32_t tiles;  ///< Blocks for each index of the outer axis.
  float scale;
};

/// One thread's line, from the point of view of a transform whose origin is at 0.
class Line {
 public:
  __device__ Line(const FftPass& pass, float scale, std::uint32_t outer, std::uint32_t inner)
      : pass_{pass},
        scale_{scale},
        sign_{pass.inverse ? -1.0F : 1.0F},
        input_{pass.input, std::size_t{outer} * pass.length, spreads() ? 1 : pass.inner,
               spreads() ? 0 : inner},
        output_{pass.output, std::size_t{outer} * pass.length, pass.inner, inner},
        maps_{pass.maps, outer % pass.map_rows * pass.length, pass.inner, inner} {}

  /// Reads positions first, first + step, and so on.
  template <int N>
  __device__ void load(std::uint32_t first, std::uint32_t step, float2 (&x)[N]) const {
    if (spreads()) {
      for (int i = 0; i < N; ++i) {
        const std::uint32_t at = centred(first + i * step);
        x[i] = __ldg(input_.row(at)) * __ldg(maps_.row(at));
      }
    } else {
      for (int i = 0; i < N; ++i) x[i] = *input_.row(centred(first + i * step));
    }
    for (int i = 0; i < N; ++i) x[i].y *= sign_;
  }

  /// Writes them, or leaves this coil's terms of the combined image in its column of `terms`.
  template <int N>
  __device__ void store(std::uint32_t first, std::uint32_t step, float2 (&x)[N], float2* terms) const {
    for (int i = 0; i < N; ++i) x[i] = {scale_ * x[i].x, sign_ * scale_ * x[i].y};
    if (pass_.coil_step == CoilStep::combine) {
      for (int i = 0; i < N; ++i) {
        const std::uint32_t at = centred(first + i * step);
        terms[at * blockDim.x] = conj(__ldg(maps_.row(at))) * x[i];
      }
    } else {
      for (int i = 0; i < N; ++i) *output_.row(centred(first + i * step)) = x[i];
    }
  }

 private:
  __device__ std::uint32_t centred(std::uint32_t position) const {
    const std::uint32_t shifted = position + pass_.length / 2;
    return min(shifted, shifted - pass_.length);  // The difference wraps round if it is not wanted.
  }
  __device__ bool spreads() const { return pass_.coil_step == CoilStep::spread; }

  const FftPass& pass_;
  float scale_;
  float sign_;
  Column<const float2> input_;
  Column<float2> output_;
  Column<const float2> maps_;
};

/// Merges `radix` transforms of length `done` into one, throughout a line.
struct Stage {
  const Line& line;
  const float2* roots;
  const float2* from;  ///< This thread's column of shared memory. The first stage does not read it.
  float2* to;
  std::uint32_t length;
  std::uint32_t done;
  bool first;
  bool last;

  template <int N>
  __device__ void put(std::uint32_t at, float2 (&x)[N]) const {
    if (last) return line.store(at, done, x, to);
    for (int i = 0; i < N; ++i) to[(at + i * done) * blockDim.x] = x[i];
  }

  template <int Radix>
  __device__ void butterflies() const {
    const std::uint32_t count = length / Radix;
    for (std::uint32_t j = threadIdx.y; j < count; j += blockDim.y) {
      float2 x[Radix];
      std::uint32_t k = 0;
      if (first) {
        line.load(j, count, x);
      } else {
        k = j % done;
        const std::uint32_t turn = k * (count / done);
        x[0] = from[j * blockDim.x];
        for (int i = 1; i < Radix; ++i) x[i] = from[(j + i * count) * blockDim.x] * roots[i * turn];
      }
      dft(x);
      put((j - k) * Radix + k, x);
    }
  }

  /// For any radix, at that many terms for each output. Never the first stage.
  __device__ void sums(std::uint32_t radix) const {
    const std::uint32_t count = length / radix;
    for (std::uint32_t at = threadIdx.y; at < length; at += blockDim.y) {
      const std::uint32_t j = at / (done * radix) * done + at % done;
      const std::uint32_t turn = at % (done * radix) * (count / done);
      float2 sum[1]{};
      for (std::uint32_t i = 0, root = 0; i < radix; ++i, root = min(root + turn, root + turn - length)) {
        sum[0] = multiply_add(from[(j + i * count) * blockDim.x], roots[root], sum[0]);
      }
      put(at, sum);
    }
  }

  template <int... Radix>
  __device__ void run(std::uint32_t radix, std::integer_sequence<int, Radix...>) const {
    if (!((radix == Radix && (butterflies<Radix>(), true)) || ...)) sums(radix);
  }
};

/// Adds up the first `coils` columns of `terms`. Each thread starts at another one, to spare the banks.
__device__ void combine(const float2* terms, std::uint32_t length, std::uint32_t coils, bool add,
                        float2* image) {
  for (std::uint32_t at = threadIdx.y * blockDim.x + threadIdx.x; at < length;
       at += blockDim.x * blockDim.y) {
    float2 sum = add ? image[at] : float2{};
    for (std::uint32_t i = 0, coil = at % coils; i < coils; ++i, coil = min(coil + 1, coil + 1 - coils)) {
      sum = sum + terms[at * blockDim.x + coil];
    }
    image[at] = sum;
  }
}

__global__ void __launch_bounds__(Tuning::threads, Tuning::blocks)
    fft_pass(const __grid_constant__ FftPass pass, const __grid_constant__ Plan plan) {
  extern __shared__ float2 roots[];  // Then the one or two buffers between which the stages alternate.
  for (std::uint32_t k = threadIdx.y * blockDim.x + threadIdx.x; k < pass.length;
       k += blockDim.x * blockDim.y) {
    sincospif(-2.0F * static_cast<float>(k) / static_cast<float>(pass.length), &roots[k].y, &roots[k].x);
  }
  const auto buffer = [&](std::uint32_t stage) { return roots + pass.length * (1 + stage % 2 * blockDim.x); };

  const std::uint32_t outer = blockIdx.x / plan.tiles;
  for (std::uint32_t first = blockIdx.x % plan.tiles * blockDim.x; first < pass.inner;
       first += plan.tiles * blockDim.x) {
    const Line line{pass, plan.scale, outer, first + threadIdx.x};
    for (std::uint32_t i = 0, done = 1; i < plan.stages; done *= plan.radices[i++]) {
      const Stage stage{line, roots,  buffer(i + 1) + threadIdx.x, buffer(i) + threadIdx.x, pass.length,
                        done, i == 0, i + 1 == plan.stages};
      if (first + threadIdx.x < pass.inner) stage.run(plan.radices[i], Tuning::Radices{});
      __syncthreads();
    }
    if (pass.coil_step == CoilStep::combine) {
      combine(buffer(plan.stages - 1), pass.length, min(blockDim.x, pass.inner - first), first != 0,
              pass.output + std::size_t{outer} * pass.length);
      __syncthreads();
    }
  }
}

template <int... Radix>
Plan factorize(std::uint32_t length, std::integer_sequence<int, Radix...>) {
  Plan plan{.scale = static_cast<float>(1 / std::sqrt(length))};
  const auto take = [&](std::uint32_t radix) {
    for (; radix > 1 && length % radix == 0; length /= radix) plan.radices[plan.stages++] = radix;
  };
  (take(Radix), ...);
  if (plan.stages == 0) plan.radices[plan.stages++] = 1;  // Only butterflies can load.
  // The first stage waits for memory, so it gets the radix that keeps more threads busy.
  if (plan.radices[1] >= Tuning::first_radix) std::swap(plan.radices[0], plan.radices[1]);
  for (std::uint32_t prime = 2; length > 1; ++prime) take(prime);
  return plan;
}

}  // namespace

std::size_t max_fft_length(const Device& device) {
  return device.shared_bytes_per_block / (3 * sizeof(float2));
}

void transform(const Queue& queue, const FftPass& pass) {
  Plan plan = factorize(pass.length, Tuning::Radices{});
  const bool combines = pass.coil_step == CoilStep::combine;
  const std::size_t buffers = std::clamp(plan.stages - (combines ? 0 : 1), 1U, 2U);
  const auto shared_bytes = [&](std::uint32_t lines) {
    return (1 + buffers * lines) * pass.length * sizeof(float2);
  };

  std::uint32_t lines = std::min(pass.inner, std::uint32_t{Tuning::lines});
  while (lines > 1 &&
         shared_bytes(lines) > std::min(Tuning::shared_bytes, queue.device.shared_bytes_per_block)) {
    lines /= 2;
  }
  plan.tiles = combines ? 1 : ceil_div(pass.inner, lines);
  const std::uint32_t butterflies = pass.length / *std::min_element(plan.radices, plan.radices + plan.stages);
  launch(fft_pass,
         {.blocks = static_cast<unsigned>(pass.outer * plan.tiles),
          .threads = {lines, std::min(butterflies, Tuning::threads / lines)},
          .shared_bytes = shared_bytes(lines)},
         queue, pass, plan);
}

}  // namespace isoctx::detail
