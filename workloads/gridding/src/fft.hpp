#pragma once

#include <vector_types.h>

#include <cstddef>
#include <cstdint>

#include "queue.hpp"

namespace isoctx::detail {

enum class CoilStep : std::uint8_t {
  none,
  spread,   ///< The input has no inner axis, and is multiplied by the maps.
  combine,  ///< The output has none: it is the sum along that axis, weighted by the conjugate maps.
};

/// The centred, unitary FFT along the middle axis of [outer][length][inner]. With no CoilStep it may be in
/// place.
struct FftPass {
  const float2* input;
  float2* output;
  std::size_t outer;
  std::uint32_t length;
  std::uint32_t inner;
  bool inverse;
  CoilStep coil_step;
  const float2* maps;  ///< [map_rows][length][inner], repeated along the outer axis.
  std::uint32_t map_rows;
};

/// Throws InvalidArgument unless a line of this length fits the device's shared memory.
void require_fft_length(const Device& device, std::size_t length);

void transform(const Queue& queue, const FftPass& pass);

}  // namespace isoctx::detail
