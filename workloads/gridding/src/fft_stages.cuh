#pragma once

// The parts of an FFT in shared memory. A block owns a few neighbouring lines, one for each threadIdx.x, so
// its accesses are contiguous whichever way the lines run. The inverse is the same transform between two
// conjugations.

#include <algorithm>
#include <numeric>

#include "ceil_div.hpp"
#include "column.cuh"
#include "fft_kernels.hpp"
#include "small_dft.cuh"

namespace isoctx::detail {

/// Those with a butterfly in registers, best first. Any other factor gets a stage of plain sums.
using Radices = std::integer_sequence<int, 16, 12, 10, 8, 13, 11, 7, 6, 5, 4, 3, 2, 1>;

struct FftPlan {
  template <int... Radix>
  FftPlan(std::uint32_t length, std::integer_sequence<int, Radix...>) {
    const auto take = [&](std::uint32_t radix) {
      for (; radix > 1 && length % radix == 0; length /= radix) radices[stages++] = radix;
    };
    (take(Radix), ...);
    if (stages == 0) radices[stages++] = 1;  // Only butterflies can load.
    // The first stage waits for memory, so it gets the radix that keeps more threads busy.
    constexpr std::uint32_t enough_loads = 8;
    if (radices[1] >= enough_loads) std::swap(radices[0], radices[1]);
    const std::uint32_t with_butterflies = stages;
    for (std::uint32_t prime = 2; length > 1; ++prime) take(prime);
    summed_terms = std::reduce(radices + with_butterflies, radices + stages);
  }

  /// The most threads that a line can keep busy.
  [[nodiscard]] std::uint32_t jobs(std::uint32_t length) const {
    const std::uint32_t butterflies = length / *std::min_element(radices, radices + stages);
    return summed_terms != 0 ? std::max(butterflies, length / 8) : butterflies;
  }

  std::uint32_t stages = 0;
  std::uint32_t radices[16]{};
  std::uint32_t summed_terms;  ///< For each output, over all stages of plain sums.
  std::uint32_t tiles = 1;     ///< Blocks for each index of the outer axis.
};

/// Calls `body(i)` for each i below `count`, spread over the block.
__device__ void for_each_in_block(std::uint32_t count, const auto& body) {
  for (std::uint32_t i = threadIdx.y * blockDim.x + threadIdx.x; i < count; i += blockDim.x * blockDim.y)
    body(i);
}

/// exp(-2 pi i k / n).
__device__ inline float2 turned_by(std::uint32_t k, std::uint32_t n) {
  float2 root;
  sincospif(-2.0F * static_cast<float>(k) / static_cast<float>(n), &root.y, &root.x);
  return root;
}

/// One thread's line, from the point of view of a transform whose origin is at 0.
class Line {
 public:
  __device__ Line(const FftPass& pass, std::uint32_t outer, std::uint32_t inner)
      : pass_{pass},
        scale_{rsqrtf(static_cast<float>(pass.length))},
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
  const Line* line;  ///< For the first and the last stage.
  const float2* roots;
  const float2* from;  ///< This thread's column of shared memory. The first stage does not read it.
  float2* to;
  std::uint32_t length;
  std::uint32_t done;
  bool first;
  bool last;

  template <int N>
  __device__ void put(std::uint32_t at, float2 (&x)[N]) const {
    if (last) return line->store(at, done, x, to);
    for (int i = 0; i < N; ++i) to[(at + i * done) * blockDim.x] = x[i];
  }

  template <int Radix>
  __device__ void butterflies() const {
    const std::uint32_t count = length / Radix;
    for (std::uint32_t j = threadIdx.y; j < count; j += blockDim.y) {
      float2 x[Radix];
      std::uint32_t k = 0;
      if (first) {
        line->load(j, count, x);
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

  /// For any odd radix. A thread forms a few pairs of a butterfly's outputs, as odd_dft does, from each input
  /// that it reads. Never the first stage.
  __device__ void sums(std::uint32_t radix) const {
    constexpr std::uint32_t pairs = 5;
    const auto wrapped = [this](std::uint32_t root) { return min(root, root - length); };
    const std::uint32_t count = length / radix;
    for (std::uint32_t job = threadIdx.y; job < count * ceil_div(radix / 2 + 1, pairs); job += blockDim.y) {
      const std::uint32_t j = job % count;
      const std::uint32_t lowest = job / count * pairs;
      const std::uint32_t k = j % done;
      const std::uint32_t turn = k * (count / done);
      const auto input = [&](std::uint32_t i) {
        return from[(j + i * count) * blockDim.x] * roots[i * turn];
      };
      float2 cosines[pairs];
      float2 sines[pairs]{};
      for (float2& sum : cosines) sum = from[j * blockDim.x];
      for (std::uint32_t i = 1, lowest_root = 0; 2 * i < radix; ++i) {
        const float2 low = input(i);
        const float2 high = input(radix - i);
        lowest_root = wrapped(lowest_root + lowest * count);
        for (std::uint32_t q = 0, at = lowest_root; q < pairs; ++q, at = wrapped(at + i * count)) {
          const float2 root = roots[at];
          cosines[q] = cosines[q] + root.x * (low + high);
          sines[q] = sines[q] + root.y * (low - high);
        }
      }
      const auto put_output = [&](std::uint32_t number, float2 value) {
        float2 x[]{value};
        put((j - k) * radix + k + number * done, x);
      };
      for (std::uint32_t q = 0, number = lowest; q < pairs; ++q, ++number) {
        if (2 * number < radix) put_output(number, cosines[q] - rotated<1, 4>(sines[q]));
        if (2 * number < radix && number != 0)
          put_output(radix - number, cosines[q] + rotated<1, 4>(sines[q]));
      }
    }
  }

  template <int... Radix>
  __device__ void run(std::uint32_t radix, std::integer_sequence<int, Radix...>) const {
    if (!((radix == Radix && (butterflies<Radix>(), true)) || ...)) sums(radix);
  }
};

/// Adds up the first `coils` columns of `terms`. Each thread starts at another one, to spare the banks.
__device__ inline void combine(const float2* terms, std::uint32_t length, std::uint32_t coils, bool add,
                               float2* image) {
  for_each_in_block(length, [&](std::uint32_t at) {
    float2 sum = add ? image[at] : float2{};
    for (std::uint32_t i = 0, coil = at % coils; i < coils; ++i, coil = min(coil + 1, coil + 1 - coils)) {
      sum = sum + terms[at * blockDim.x + coil];
    }
    image[at] = sum;
  });
}

/// How many lines a block takes, given the shared memory that so many need.
std::uint32_t lines_of_a_block(const FftPass& pass, std::size_t room, const auto& shared_bytes) {
  std::uint32_t lines = std::min(pass.inner, 16U);  // 128 bytes side by side.
  while (lines > 1 && shared_bytes(lines) > room) lines /= 2;
  return lines;
}

/// For lengths with a large prime factor. False, with nothing queued, if shared memory is too small.
[[nodiscard]] bool transform_by_chirp(const Queue& queue, const FftPass& pass);

}  // namespace isoctx::detail
