#include <isoctx/detail/timeline.hpp>
#include <isoctx/sparse.hpp>

#include "arguments.hpp"
#include "coo.hpp"
#include "native.hpp"

namespace isoctx {
namespace {

StoredMatrices::Compressed compressed(Workspace& gpu, const detail::CheckedCoo& coo,
                                      DeviceSpan<const std::size_t> frame_offsets, bool by_column) {
  const std::size_t entries = coo.frame_offsets().back();
  const std::size_t lines =
      detail::element_count({coo.frames(), by_column ? coo.arrays().column_count : coo.arrays().row_count});
  detail::require_at_most(entries, detail::max_sparse_index, "the number of entries to store");
  detail::require_at_most(lines, detail::max_sparse_index, "the number of rows or columns of all frames");
  StoredMatrices::Compressed result{.offsets = gpu.allocate<std::uint32_t>(lines + 1),
                                    .indices = gpu.allocate<SparseIndex>(entries),
                                    .values = gpu.allocate<std::complex<float>>(entries)};
  const detail::Compression job{.coo = coo.arrays(),
                                .frame_offsets = frame_offsets.data(),
                                .frames = static_cast<std::uint32_t>(coo.frames()),
                                .entries = static_cast<std::uint32_t>(entries),
                                .by_column = by_column,
                                .offsets = result.offsets.data(),
                                .indices = result.indices.data(),
                                .values = detail::native(result.values.data())};
  auto scratch = gpu.allocate<std::byte>(detail::compression_scratch_bytes(job));
  detail::compress(detail::queue_of(gpu), job, {scratch.data(), scratch.size()});
  return result;
}

}  // namespace

StoredMatrices::StoredMatrices(Workspace& gpu, MatrixShape shape, const DeviceCoo& entries) : shape_{shape} {
  const detail::TimelineRange range{"isoctx store matrices"};
  const auto active = gpu.activate();
  DeviceCoo checked_here = entries;  // Products trust the stored indices, so the check cannot be put off.
  checked_here.check = nullptr;
  detail::CheckedCoo coo{gpu, shape, checked_here};
  const auto frame_offsets = gpu.upload(coo.frame_offsets());
  frames_ = coo.frames();
  by_row_ = compressed(gpu, coo, frame_offsets, false);
  by_column_ = compressed(gpu, coo, frame_offsets, true);
  coo.finish(gpu);
}

StoredMatrices::StoredMatrices(Workspace& gpu, MatrixShape shape, const HostCoo& entries)
    : StoredMatrices{gpu, shape, detail::UploadedCoo{gpu, entries}.view()} {}

}  // namespace isoctx
