#pragma once

// Owners of the descriptors that cuSPARSE's generic calls take.

#include <isoctx/cusparse.hpp>
#include <isoctx/handle.hpp>

namespace isoctx::bench {

using SparseMatrix = UniqueHandle<cusparseSpMatDescr_t, cusparseDestroySpMat>;
using DenseMatrix = UniqueHandle<cusparseDnMatDescr_t, cusparseDestroyDnMat>;
using DenseVector = UniqueHandle<cusparseDnVecDescr_t, cusparseDestroyDnVec>;

/// Calls a function such as cusparseCreateCsr with `arguments`, and owns what it makes.
template <class Owner>
[[nodiscard]] Owner describe(auto create, auto... arguments) {
  typename Owner::pointer descriptor = nullptr;
  check(create(&descriptor, arguments...), "making a cuSPARSE descriptor");
  return Owner{descriptor};
}

}  // namespace isoctx::bench
