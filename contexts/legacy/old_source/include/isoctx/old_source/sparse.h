/* cuSPARSE's removed csrmv, csrmm and csr2csc, in two forms that differ in their number of arguments: that of
 * CUDA 3.2, with scalars by value and no count of entries, and that of CUDA 4.1 to 10.2. They are queued on
 * the handle's stream.
 *
 * They are macros so that cusparse.h, which takes the names `half` and `cuComplex`, enters only those files
 * that ask for it. */
#pragma once
#pragma GCC system_header

#include <cuda_runtime.h>
#include <limits.h>

#ifdef __cplusplus
extern "C" {
#endif

struct cusparseContext;
struct cusparseMatDescr;

/* C = alpha op(A) B + beta C. Unless `by_value`, the handle's pointer mode says where the scalars are. */
int isoctx_old_csrmm(cudaDataType type, int by_value, struct cusparseContext* handle, int operation, int m,
                     int n, int k, int entries, const void* alpha, const struct cusparseMatDescr* form,
                     const void* values, const int* starts, const int* columns, const void* b, int ldb,
                     const void* beta, void* c, int ldc);

/* If `entries` is null it waits for the stream, to read that number from `starts`. */
int isoctx_old_csr2csc(cudaDataType type, struct cusparseContext* handle, int m, int n, const int* entries,
                       const void* values, const int* starts, const int* columns, void* csc_values,
                       int* csc_rows, int* csc_starts, int copy_values, int base);

#ifdef __cplusplus
}

template <class Status>
Status isoctx_old_status(int status) {
  return static_cast<Status>(status);
}
#define ISOCTX_OLD_STATUS isoctx_old_status<cusparseStatus_t>
#else
#define ISOCTX_OLD_STATUS
#endif

#define ISOCTX_OLD_HANDLE struct cusparseContext* handle
#define ISOCTX_OLD_CSR(T) const T *values, const int *starts, const int *columns
#define ISOCTX_OLD_MATRIX(T) const struct cusparseMatDescr *form, ISOCTX_OLD_CSR(T)
#define ISOCTX_OLD_CSC(T) T *csc_values, int *csc_rows, int *csc_starts, int copy_values, int base

#define ISOCTX_OLD_SPARSE(X, T, type)                                                                        \
  static __inline__ int isoctx_old_##X##csrmv_early(ISOCTX_OLD_HANDLE, int op, int m, int n, T alpha,        \
                                                    ISOCTX_OLD_MATRIX(T), const T* x, T beta, T* y) {        \
    return isoctx_old_csrmm(type, 1, handle, op, m, 1, n, 0, &alpha, form, values, starts, columns, x,       \
                            INT_MAX, &beta, y, INT_MAX);                                                     \
  }                                                                                                          \
  static __inline__ int isoctx_old_##X##csrmv_late(ISOCTX_OLD_HANDLE, int op, int m, int n, int entries,     \
                                                   const T* alpha, ISOCTX_OLD_MATRIX(T), const T* x,         \
                                                   const T* beta, T* y) {                                    \
    return isoctx_old_csrmm(type, 0, handle, op, m, 1, n, entries, alpha, form, values, starts, columns, x,  \
                            INT_MAX, beta, y, INT_MAX);                                                      \
  }                                                                                                          \
  static __inline__ int isoctx_old_##X##csrmm_early(ISOCTX_OLD_HANDLE, int op, int m, int n, int k, T alpha, \
                                                    ISOCTX_OLD_MATRIX(T), const T* b, int ldb, T beta, T* c, \
                                                    int ldc) {                                               \
    return isoctx_old_csrmm(type, 1, handle, op, m, n, k, 0, &alpha, form, values, starts, columns, b, ldb,  \
                            &beta, c, ldc);                                                                  \
  }                                                                                                          \
  static __inline__ int isoctx_old_##X##csrmm_late(ISOCTX_OLD_HANDLE, int op, int m, int n, int k,           \
                                                   int entries, const T* alpha, ISOCTX_OLD_MATRIX(T),        \
                                                   const T* b, int ldb, const T* beta, T* c, int ldc) {      \
    return isoctx_old_csrmm(type, 0, handle, op, m, n, k, entries, alpha, form, values, starts, columns, b,  \
                            ldb, beta, c, ldc);                                                              \
  }                                                                                                          \
  static __inline__ int isoctx_old_##X##csr2csc_early(ISOCTX_OLD_HANDLE, int m, int n, ISOCTX_OLD_CSR(T),    \
                                                      ISOCTX_OLD_CSC(T)) {                                   \
    return isoctx_old_csr2csc(type, handle, m, n, NULL, values, starts, columns, csc_values, csc_rows,       \
                              csc_starts, copy_values, base);                                                \
  }                                                                                                          \
  static __inline__ int isoctx_old_##X##csr2csc_late(ISOCTX_OLD_HANDLE, int m, int n, int entries,           \
                                                     ISOCTX_OLD_CSR(T), ISOCTX_OLD_CSC(T)) {                 \
    return isoctx_old_csr2csc(type, handle, m, n, &entries, values, starts, columns, csc_values, csc_rows,   \
                              csc_starts, copy_values, base);                                                \
  }

ISOCTX_OLD_SPARSE(S, float, CUDA_R_32F)
ISOCTX_OLD_SPARSE(D, double, CUDA_R_64F)
ISOCTX_OLD_SPARSE(C, float2, CUDA_C_32F)
ISOCTX_OLD_SPARSE(Z, double2, CUDA_C_64F)

/* The late form of `call` if 16 arguments follow, the early one if 15 do. */
#define ISOCTX_OLD_FORM(call, ...) \
  ISOCTX_OLD_17TH(__VA_ARGS__, isoctx_old_##call##_late, isoctx_old_##call##_early, ~)
#define ISOCTX_OLD_17TH(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, ...) q
#define ISOCTX_OLD_CSRMM(call, ...) ISOCTX_OLD_STATUS(ISOCTX_OLD_FORM(call, __VA_ARGS__)(__VA_ARGS__))
#define ISOCTX_OLD_CSRMV(call, ...) \
  ISOCTX_OLD_STATUS(ISOCTX_OLD_FORM(call, ~, ~, ~, __VA_ARGS__)(__VA_ARGS__))
#define ISOCTX_OLD_CSR2CSC(call, ...) \
  ISOCTX_OLD_STATUS(ISOCTX_OLD_FORM(call, ~, ~, ~, ~, __VA_ARGS__)(__VA_ARGS__))

#define cusparseScsrmv(...) ISOCTX_OLD_CSRMV(Scsrmv, __VA_ARGS__)
#define cusparseDcsrmv(...) ISOCTX_OLD_CSRMV(Dcsrmv, __VA_ARGS__)
#define cusparseCcsrmv(...) ISOCTX_OLD_CSRMV(Ccsrmv, __VA_ARGS__)
#define cusparseZcsrmv(...) ISOCTX_OLD_CSRMV(Zcsrmv, __VA_ARGS__)
#define cusparseScsrmm(...) ISOCTX_OLD_CSRMM(Scsrmm, __VA_ARGS__)
#define cusparseDcsrmm(...) ISOCTX_OLD_CSRMM(Dcsrmm, __VA_ARGS__)
#define cusparseCcsrmm(...) ISOCTX_OLD_CSRMM(Ccsrmm, __VA_ARGS__)
#define cusparseZcsrmm(...) ISOCTX_OLD_CSRMM(Zcsrmm, __VA_ARGS__)
#define cusparseScsr2csc(...) ISOCTX_OLD_CSR2CSC(Scsr2csc, __VA_ARGS__)
#define cusparseDcsr2csc(...) ISOCTX_OLD_CSR2CSC(Dcsr2csc, __VA_ARGS__)
#define cusparseCcsr2csc(...) ISOCTX_OLD_CSR2CSC(Ccsr2csc, __VA_ARGS__)
#define cusparseZcsr2csc(...) ISOCTX_OLD_CSR2CSC(Zcsr2csc, __VA_ARGS__)
#define cusparseSetKernelStream cusparseSetStream
