// From unsorted entries to compressed lines, for all frames at once.
//
// A thread owns one entry, or one line. The radix sort moves only keys and positions, looks only at the bits
// that keys have, and is stable, so equal input always gives equal order.

#include <bit>
#include <cub/device/device_radix_sort.cuh>

#include "launch.cuh"
#include "product.cuh"

namespace isoctx::detail {
namespace {

constexpr std::uint32_t threads = 256;

using Halves = cub::DoubleBuffer<std::uint32_t>;

__host__ __device__ std::uint32_t lines_per_frame(const Compression& job) {
  return job.by_column ? job.coo.column_count : job.coo.row_count;
}

/// How many of the sorted numbers are below `bound`.
template <class T>
__device__ std::uint32_t count_below(const T* sorted, std::uint32_t size, T bound) {
  std::uint32_t low = 0;
  while (low < size) {
    const std::uint32_t middle = low + (size - low) / 2;
    if (sorted[middle] < bound) {
      low = middle + 1;
    } else {
      size = middle;
    }
  }
  return low;
}

__global__ void make_keys(Compression job, std::uint32_t* keys, std::uint32_t* positions) {
  const std::uint32_t entry = blockIdx.x * threads + threadIdx.x;
  if (entry >= job.entries) return;
  const std::uint32_t frame = count_below(job.frame_offsets + 1, job.frames, std::size_t{entry} + 1);
  const std::int32_t row = job.coo.rows[entry];
  const std::int32_t column = job.coo.columns[entry];
  keys[entry] =
      admit(job.coo, row, column) ? frame * lines_per_frame(job) + (job.by_column ? column : row) : 0;
  positions[entry] = entry;
}

__global__ void write_lines(Compression job, const std::uint32_t* keys, const std::uint32_t* positions) {
  const std::uint32_t i = blockIdx.x * threads + threadIdx.x;
  if (i <= job.frames * lines_per_frame(job)) job.offsets[i] = count_below(keys, job.entries, i);
  if (i < job.entries) {
    job.indices[i] = (job.by_column ? job.coo.rows : job.coo.columns)[positions[i]];
    job.values[i] = job.coo.values[positions[i]];
  }
}

/// With no scratch, only says how much it needs.
std::size_t sort(const Compression& job, Halves& keys, Halves& positions, std::span<std::byte> scratch,
                 CUstream stream) {
  // CUB would report an earlier failure as its own. The runtime is this library's, so that has been thrown.
  cudaGetLastError();
  std::size_t bytes = scratch.size();
  const auto bits = static_cast<int>(std::bit_width(job.frames * lines_per_frame(job) | 1U));
  check(cub::DeviceRadixSort::SortPairs(scratch.data(), bytes, keys, positions, job.entries, 0, bits, stream),
        "cub::DeviceRadixSort::SortPairs");
  return bytes;
}

/// The two halves of the keys and of the positions, which open the scratch space.
std::size_t array_bytes(const Compression& job) { return 4 * sizeof(std::uint32_t) * job.entries; }

}  // namespace

std::size_t compression_scratch_bytes(const Compression& job) {
  Halves none;
  return array_bytes(job) + sort(job, none, none, {}, nullptr);
}

void compress(const Queue& queue, const Compression& job, std::span<std::byte> device_scratch) {
  const auto array = [&](std::size_t i) {
    return reinterpret_cast<std::uint32_t*>(device_scratch.data()) + i * job.entries;
  };
  const auto covering = [](std::uint32_t last) {
    return Grid{.blocks = last / threads + 1, .threads = threads};
  };
  Halves keys{array(0), array(1)};
  Halves positions{array(2), array(3)};
  launch(make_keys, covering(job.entries), queue, job, keys.Current(), positions.Current());
  sort(job, keys, positions, device_scratch.subspan(array_bytes(job)), queue.stream);
  launch(write_lines, covering(std::max(job.entries, job.frames * lines_per_frame(job))), queue, job,
         keys.Current(), positions.Current());
}

}  // namespace isoctx::detail
