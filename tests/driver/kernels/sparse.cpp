#include <algorithm>
#include <utility>
#include <vector>

#include "sparse/src/sparse_kernels.hpp"
#include "twin.hpp"

namespace isoctx::detail {
namespace {

/// Calls `visit(frame, row, column, value)` for each entry inside the matrix, and reports the others.
void for_each_entry(const CooArrays& coo, std::span<const std::size_t> frame_offsets, const auto& visit) {
  for (std::size_t frame = 0; frame + 1 < frame_offsets.size(); ++frame) {
    for (std::size_t k = frame_offsets[frame]; k < frame_offsets[frame + 1]; ++k) {
      if (static_cast<std::uint32_t>(coo.rows[k]) >= coo.row_count) {
        *coo.fault = {coo.rows[k], IndexFault::row};
      } else if (static_cast<std::uint32_t>(coo.columns[k]) >= coo.column_count) {
        *coo.fault = {coo.columns[k], IndexFault::column};
      } else {
        visit(frame, coo.rows[k], coo.columns[k], coo.values[k]);
      }
    }
  }
}

void add_term(const DenseOperands& dense, std::size_t frame, std::size_t target, std::size_t source,
              float2 value) {
  source += frame * dense.sources;
  const auto factor = (dense.adjoint ? std::conj(number(value)) : number(value)) *
                      (dense.weights != nullptr ? double{dense.weights[source]} : 1.0);
  float2* sums = dense.output + (frame * dense.targets + target) * dense.width;
  for (std::size_t i = 0; i < dense.width; ++i)
    sums[i] = as_float2(number(sums[i]) + factor * number(dense.input[source * dense.width + i]));
}

}  // namespace

void add_coo_product(const Queue& queue, const CooArrays& coo, std::span<const std::size_t> frame_offsets,
                     const DenseOperands& dense) {
  queue_twin(queue, [=, offsets = std::vector(frame_offsets.begin(), frame_offsets.end())] {
    for_each_entry(coo, offsets, [&](std::size_t frame, std::int32_t row, std::int32_t column, float2 value) {
      add_term(dense, frame, dense.adjoint ? column : row, dense.adjoint ? row : column, value);
    });
  });
}

void store_compressed_product(const Queue& queue, const CompressedArrays& matrix, std::uint32_t frames,
                              const DenseOperands& dense) {
  queue_twin(queue, [=] {
    for (std::size_t line = 0; line < std::size_t{frames} * dense.targets; ++line) {
      std::fill_n(dense.output + line * dense.width, dense.width, float2{});
      for (std::uint32_t k = matrix.offsets[line]; k < matrix.offsets[line + 1]; ++k)
        add_term(dense, line / dense.targets, line % dense.targets, matrix.sources[k], matrix.values[k]);
    }
  });
}

std::size_t compression_scratch_bytes(const Compression& job) { return job.entries; }

void compress(const Queue& queue, const Compression& job, std::span<std::byte> device_scratch) {
  queue_twin(queue, [=] {
    std::ranges::fill(device_scratch, std::byte{});
    const std::size_t each = job.by_column ? job.coo.column_count : job.coo.row_count;
    std::vector<std::vector<std::pair<std::int32_t, float2>>> lines(job.frames * each);
    for_each_entry(job.coo, {job.frame_offsets, job.frames + 1},
                   [&](std::size_t frame, std::int32_t row, std::int32_t column, float2 value) {
                     lines[frame * each + (job.by_column ? column : row)].emplace_back(
                         job.by_column ? row : column, value);
                   });
    std::uint32_t k = job.offsets[0] = 0;
    for (std::size_t line = 0; line < lines.size(); job.offsets[++line] = k) {
      for (const auto& [index, value] : lines[line]) job.indices[k] = index, job.values[k++] = value;
    }
  });
}

}  // namespace isoctx::detail
