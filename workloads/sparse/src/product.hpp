#pragma once

#include <complex>
#include <cstddef>
#include <isoctx/sparse.hpp>
#include <isoctx/workspace.hpp>
#include <string_view>

namespace isoctx::detail {

/// output = A input, or A^H (weights * input), with each frame's own A and `width` numbers to a row.
struct Product {
  MatrixShape shape;
  std::size_t width;
  bool adjoint;
  DeviceSpan<const std::complex<float>> input;
  DeviceSpan<std::complex<float>> output;
  DeviceSpan<const float> weights;  ///< May be empty.
  std::string_view input_name;      ///< For messages.
  std::string_view output_name;
};

/// Check a product and queue it.
void multiply(Workspace& gpu, const HostCoo& matrices, const Product& product);
void multiply(Workspace& gpu, const DeviceCoo& matrices, const Product& product);
void multiply(Workspace& gpu, const StoredMatrices& matrices, const Product& product);

}  // namespace isoctx::detail
