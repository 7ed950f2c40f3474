// Copies scattered pieces of pinned memory to the device. A block owns a piece, and asks for all of it before
// it stores any, so a piece crosses the link in one round trip. One launch costs less than one driver copy.

#include "kernels.hpp"
#include "launch.cuh"

namespace isoctx::detail::lu {
namespace {

constexpr int threads = 256;
constexpr int loads = Piece::max_bytes / sizeof(uint4) / threads;

__global__ void __launch_bounds__(threads) copy_pieces(const Piece* pieces) {
  __shared__ Piece piece;
  if (threadIdx.x == 0) piece = pieces[blockIdx.x];
  __syncthreads();
  const std::size_t count = piece.bytes / sizeof(uint4);
  uint4 loaded[loads];
#pragma unroll
  for (unsigned i = 0, at = threadIdx.x; i < loads; ++i, at += threads) {
    if (at < count) loaded[i] = reinterpret_cast<const uint4*>(piece.from)[at];
  }
#pragma unroll
  for (unsigned i = 0, at = threadIdx.x; i < loads; ++i, at += threads) {
    if (at < count) reinterpret_cast<uint4*>(piece.to)[at] = loaded[i];
  }
}

}  // namespace

void gather(const Queue& queue, std::span<const Piece> pieces) {
  if (pieces.empty()) return;
  launch(copy_pieces, {.blocks = static_cast<unsigned>(pieces.size()), .threads = threads}, queue,
         pieces.data());
}

}  // namespace isoctx::detail::lu
