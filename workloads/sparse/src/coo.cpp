#include "coo.hpp"

#include <fmt/core.h>

#include <bit>
#include <isoctx/error.hpp>
#include <utility>

#include "arguments.hpp"

namespace isoctx {

IndexCheck::IndexCheck(const Workspace& gpu) : fault_{gpu.allocate_pinned<std::uint64_t>(1)} {
  fault_[0] = 0;
}

void IndexCheck::finish(Workspace& gpu) {
  gpu.synchronize();
  const auto [index, kind] = std::bit_cast<detail::IndexFault>(std::exchange(fault_[0], 0));
  if (kind != detail::IndexFault::none) {
    throw InvalidArgument{fmt::format("an entry has the {} index {}, which is outside the matrix",
                                      kind == detail::IndexFault::row ? "row" : "column", index)};
  }
}

detail::CheckedCoo::CheckedCoo(const Workspace& gpu, MatrixShape shape, const DeviceCoo& coo)
    : given_offsets_{coo.frame_offsets}, single_frame_{0, coo.values.size()} {
  const std::size_t entries = coo.values.size();
  require_at_most(shape.rows, max_sparse_index, "the number of rows");
  require_at_most(shape.columns, max_sparse_index, "the number of columns");
  require_array(gpu, coo.rows, entries, "the array of rows");
  require_array(gpu, coo.columns, entries, "the array of columns");
  require_array(gpu, coo.values, entries, "the array of values");
  if (!given_offsets_.empty()) require_offsets(given_offsets_, entries, "frame_offsets");
  if (entries != 0 && (shape.rows == 0 || shape.columns == 0)) {
    throw InvalidArgument{fmt::format("a matrix of {} x {} cannot have entries", shape.rows, shape.columns)};
  }
  IndexCheck& check = coo.check != nullptr ? *coo.check : own_check_.emplace(gpu);
  arrays_ = {.rows = coo.rows.data(),
             .columns = coo.columns.data(),
             .values = native(coo.values.data()),
             .row_count = static_cast<std::uint32_t>(shape.rows),
             .column_count = static_cast<std::uint32_t>(shape.columns),
             .fault = reinterpret_cast<IndexFault*>(check.get())};
}

}  // namespace isoctx
