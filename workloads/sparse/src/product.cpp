#include "product.hpp"

#include <fmt/core.h>

#include <isoctx/detail/timeline.hpp>
#include <isoctx/error.hpp>

#include "arguments.hpp"
#include "coo.hpp"
#include "native.hpp"

namespace isoctx::detail {
namespace {

DenseOperands checked_operands(const Workspace& gpu, const Product& product, std::size_t frames) {
  const std::size_t sources = product.adjoint ? product.shape.rows : product.shape.columns;
  const std::size_t targets = product.adjoint ? product.shape.columns : product.shape.rows;
  require_array(gpu, product.input, element_count({frames, sources, product.width}), product.input_name);
  require_array(gpu, product.output, element_count({frames, targets, product.width}), product.output_name);
  require_apart(product.input.bytes(), product.output.bytes());
  if (!product.weights.empty()) require_array(gpu, product.weights, frames * sources, "the array of weights");
  require_apart(product.weights.bytes(), product.output.bytes());
  return {.input = native(product.input.data()),
          .output = native(product.output.data()),
          .weights = product.weights.empty() ? nullptr : product.weights.data(),
          .sources = static_cast<std::uint32_t>(sources),
          .targets = static_cast<std::uint32_t>(targets),
          .width = static_cast<std::uint32_t>(product.width),
          .adjoint = product.adjoint};
}

}  // namespace

void multiply(Workspace& gpu, const HostCoo& matrices, const Product& product) {
  multiply(gpu, UploadedCoo{gpu, matrices}.view(), product);
}

void multiply(Workspace& gpu, const DeviceCoo& matrices, const Product& product) {
  const detail::TimelineRange range{"isoctx COO product"};
  const auto active = gpu.activate();
  CheckedCoo coo{gpu, product.shape, matrices};
  const DenseOperands dense = checked_operands(gpu, product, coo.frames());
  if (product.output.empty()) return;
  gpu.zero(product.output);
  add_coo_product(queue_of(gpu), coo.arrays(), coo.frame_offsets(), dense);
  coo.finish(gpu);
}

void multiply(Workspace& gpu, const StoredMatrices& matrices, const Product& product) {
  const detail::TimelineRange range{"isoctx stored product"};
  const auto active = gpu.activate();
  const auto& [offsets, indices, values] = product.adjoint ? matrices.by_column() : matrices.by_row();
  if (offsets.empty()) throw InvalidArgument{"the stored matrices have been moved from"};
  gpu.require(offsets, "the stored form");
  if (const MatrixShape stored = matrices.shape(); stored != product.shape) {
    throw InvalidArgument{fmt::format("the stored matrices are {} x {}, but should be {} x {}", stored.rows,
                                      stored.columns, product.shape.rows, product.shape.columns)};
  }
  const DenseOperands dense = checked_operands(gpu, product, matrices.frames());
  if (product.output.empty()) return;
  store_compressed_product(queue_of(gpu),
                           {offsets.data(), indices.data(), native(values.data()), values.size()},
                           static_cast<std::uint32_t>(matrices.frames()), dense);
}

}  // namespace isoctx::detail
