// The C interface to the batched solve, in isoctx::workloads. lu.hpp has the details.
//
// The systems of a call follow one another in each array. No call changes `a`, and `x` may be `b`.
#pragma once

#include <isoctx/isoctx.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
// NOLINTBEGIN(modernize-use-using, performance-enum-size)

enum isoctx_scalar {
  ISOCTX_FLOAT = 1,
  ISOCTX_DOUBLE = 2,
  ISOCTX_COMPLEX_FLOAT = 3,
  ISOCTX_COMPLEX_DOUBLE = 4
};
enum isoctx_layout { ISOCTX_ROW_MAJOR = 0, ISOCTX_COLUMN_MAJOR = 1 };
enum isoctx_lu_fault { ISOCTX_LU_SOLVED = 0, ISOCTX_LU_SINGULAR = 1, ISOCTX_LU_NOT_FINITE = 2 };

/// The form of a system A X = B, in which A is order x order, and B and X are order x right_hand_sides.
typedef struct isoctx_lu_shape {
  int scalar;  ///< An isoctx_scalar.
  int layout;  ///< An isoctx_layout, of A, B and X alike.
  size_t order;
  size_t right_hand_sides;  ///< At least 1.
  size_t lda;               ///< Elements from one row (or column) of A to the next. 0 means no gap.
  size_t ldb;               ///< The same for B and X.
} isoctx_lu_shape;

/// How one system went. After a fault its solution means nothing; other systems are unaffected.
typedef struct isoctx_lu_status {
  int fault;  ///< An isoctx_lu_fault.
  int pivot;  ///< The first column that failed, counted from 0.
} isoctx_lu_status;

/// Solves `count` systems in host memory, and returns when `x` is written: with ISOCTX_UNSOLVED if any has a
/// fault. `status` has an element for each, or is null.
isoctx_status isoctx_lu_solve(isoctx_workspace* workspace, const isoctx_lu_shape* shape, size_t count,
                              const void* a, const void* b, void* x, isoctx_lu_status* status);

/// Queues the same on the workspace's stream, for arrays in device memory. Only `status`, which is one of
/// them and is aligned to 8 bytes, tells of a fault.
isoctx_status isoctx_lu_solve_device(isoctx_workspace* workspace, const isoctx_lu_shape* shape, size_t count,
                                     const void* a, const void* b, void* x, isoctx_lu_status* status);

// NOLINTEND(modernize-use-using, performance-enum-size)
#ifdef __cplusplus
}
#endif
