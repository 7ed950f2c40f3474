#pragma once

#include <vector_types.h>

#include <isoctx/workspace.hpp>

#include "harmonic_kernels.hpp"

namespace isoctx::detail {

/// Does what mix_rows does, for any size: stores the products, and has cuBLAS multiply them by `matrix`,
/// which is that of write_mixing_matrix from the first harmonic that is wanted. Needs the context current.
void mix_rows_by_gemm(Workspace& gpu, const SparseProducts& products, const Mixing& mixing,
                      const double2* matrix);

}  // namespace isoctx::detail
