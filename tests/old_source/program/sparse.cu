// Every form of the removed cuSPARSE calls, against dense arithmetic on the CPU. All numbers are small
// integers, so the results are exact in any order of summation.

#include <cuda_runtime.h>
#include <cusparse.h>

#include <cmath>
#include <cstdlib>
#include <vector>

#include "old.h"

namespace {

using Number = cuDoubleComplex;
using Numbers = std::vector<Number>;

template <class T>
constexpr bool is_complex = requires(T z) { z.y; };

/// A copy in device memory.
template <class T>
class Array {
 public:
  explicit Array(const std::vector<T>& host) : bytes_{host.size() * sizeof(T)} {
    CALL(cudaMalloc(&data_, bytes_));
    CALL(cudaMemcpy(data_, host.data(), bytes_, cudaMemcpyHostToDevice));
    CALL(cudaThreadSynchronize());
  }
  ~Array() { cudaFree(data_); }
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  operator T*() const { return data_; }

  [[nodiscard]] bool holds(const std::vector<T>& expected) const {
    std::vector<T> host(expected.size());
    CALL(cudaThreadSynchronize());
    CALL(cudaMemcpy(host.data(), data_, bytes_, cudaMemcpyDeviceToHost));
    bool equal = true;
    for (std::size_t i = 0; i < host.size(); ++i) {
      if constexpr (is_complex<T>) {
        equal &= host[i].x == expected[i].x && host[i].y == expected[i].y;
      } else {
        equal &= host[i] == expected[i];
      }
    }
    return equal;
  }

 private:
  std::size_t bytes_;
  T* data_ = nullptr;
};

template <class T>
std::vector<T> as(const Numbers& numbers) {
  std::vector<T> result(numbers.size());
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if constexpr (is_complex<T>) {
      result[i] = {static_cast<decltype(T::x)>(numbers[i].x), static_cast<decltype(T::x)>(numbers[i].y)};
    } else {
      result[i] = static_cast<T>(numbers[i].x);
    }
  }
  return result;
}

template <class T>
Numbers draw(int count) {
  Numbers numbers(count);
  for (Number& z : numbers) z = {std::rand() % 4 + 1.0, is_complex<T> ? std::rand() % 5 - 2.0 : 0};
  return numbers;
}

struct Shape {
  int rows, columns, percent_filled;
};
constexpr Shape shapes[] = {{37, 37, 10}, {70, 70, 90}, {300, 11, 50}, {5, 5, 0}, {0, 3, 0}, {3, 0, 0}};

/// Row-major.
template <class T>
Numbers draw_sparse(Shape shape) {
  Numbers dense = draw<T>(shape.rows * shape.columns);
  for (Number& z : dense) {
    if (std::rand() % 100 >= shape.percent_filled) z = {};
  }
  return dense;
}

struct Compressed {
  Compressed(int lines, int length, int base, const auto& at) : starts{base} {
    for (int i = 0; i < lines; ++i) {
      for (int j = 0; j < length; ++j) {
        if (at(i, j).x == 0) continue;
        values.push_back(at(i, j));
        indices.push_back(j + base);
      }
      starts.push_back(static_cast<int>(values.size()) + base);
    }
  }

  Numbers values;
  std::vector<int> starts, indices;
};

/// Element (i, j) of the matrix that a descriptor makes of the stored one.
Number element(const Numbers& stored, int columns, cusparseMatDescr_t form, int i, int j) {
  const cusparseMatrixType_t type = cusparseGetMatType(form);
  if (type == CUSPARSE_MATRIX_TYPE_GENERAL) return stored[i * columns + j];
  if (i == j && cusparseGetMatDiagType(form) == CUSPARSE_DIAG_TYPE_UNIT) return {1, 0};
  if (cusparseGetMatFillMode(form) == CUSPARSE_FILL_MODE_LOWER ? j <= i : j >= i)
    return stored[i * columns + j];
  if (type == CUSPARSE_MATRIX_TYPE_TRIANGULAR) return {};
  return type == CUSPARSE_MATRIX_TYPE_HERMITIAN ? cuConj(stored[j * columns + i]) : stored[j * columns + i];
}

/// A handle on a stream that nothing else waits for, and a descriptor.
struct Library {
  Library() {
    CALL(cusparseCreate(&handle));
    CALL(cusparseCreateMatDescr(&form));
    CALL(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CALL(cusparseSetKernelStream(handle, stream));
  }

  cusparseHandle_t handle = nullptr;
  cusparseMatDescr_t form = nullptr;
  cudaStream_t stream = nullptr;
};

// The removed calls, as the functions of a type.
#define CALLS(Name, Scalar, X)                                                                               \
  struct Name {                                                                                              \
    using T = Scalar;                                                                                        \
    static auto mv(auto h, auto op, int m, int n, T alpha, auto d, T* v, int* r, int* c, T* x, T beta,       \
                   T* y) {                                                                                   \
      return cusparse##X##csrmv(h, op, m, n, alpha, d, v, r, c, x, beta, y);                                 \
    }                                                                                                        \
    static auto mv(auto h, auto op, int m, int n, int nnz, const T* alpha, auto d, T* v, int* r, int* c,     \
                   T* x, const T* beta, T* y) {                                                              \
      return cusparse##X##csrmv(h, op, m, n, nnz, alpha, d, v, r, c, x, beta, y);                            \
    }                                                                                                        \
    static auto mm(auto h, auto op, int m, int n, int k, T alpha, auto d, T* v, int* r, int* c, T* x,        \
                   int ldx, T beta, T* y, int ldy) {                                                         \
      return cusparse##X##csrmm(h, op, m, n, k, alpha, d, v, r, c, x, ldx, beta, y, ldy);                    \
    }                                                                                                        \
    static auto mm(auto h, auto op, int m, int n, int k, int nnz, const T* alpha, auto d, T* v, int* r,      \
                   int* c, T* x, int ldx, const T* beta, T* y, int ldy) {                                    \
      return cusparse##X##csrmm(h, op, m, n, k, nnz, alpha, d, v, r, c, x, ldx, beta, y, ldy);               \
    }                                                                                                        \
    static auto csc(auto h, int m, int n, T* v, int* r, int* c, T* v2, int* r2, int* c2, int copy,           \
                    auto base) {                                                                             \
      return cusparse##X##csr2csc(h, m, n, v, r, c, v2, r2, c2, copy, base);                                 \
    }                                                                                                        \
    static auto csc(auto h, int m, int n, int nnz, T* v, int* r, int* c, T* v2, int* r2, int* c2, auto copy, \
                    auto base) {                                                                             \
      return cusparse##X##csr2csc(h, m, n, nnz, v, r, c, v2, r2, c2, copy, base);                            \
    }                                                                                                        \
  };
CALLS(S, float, S)
CALLS(D, double, D)
CALLS(C, cuComplex, C)
CALLS(Z, cuDoubleComplex, Z)

void for_each_type(const auto& check) {
  check(S{});
  check(D{});
  check(C{});
  check(Z{});
}

/// Checks each call that multiplies `n` columns.
template <class Calls, class T = typename Calls::T>
void multiply(const Library& library, Shape shape, cusparseOperation_t op, int n) {
  const auto [handle, form, stream] = library;
  const int m = shape.rows;
  const int k = shape.columns;
  Numbers stored = draw_sparse<T>(shape);
  if (cusparseGetMatType(form) == CUSPARSE_MATRIX_TYPE_HERMITIAN) {
    for (int i = 0; i < m; ++i) stored[i * k + i].y = 0;
  }
  const Compressed csr{m, k, cusparseGetMatIndexBase(form), [&](int i, int j) { return stored[i * k + j]; }};
  const int nnz = static_cast<int>(csr.values.size());

  const bool transpose = op != CUSPARSE_OPERATION_NON_TRANSPOSE;
  const int ldb = (transpose ? m : k) + 1;
  const int ldc = (transpose ? k : m) + 2;
  const Numbers b = draw<T>(ldb * n);
  Numbers scalars = draw<T>(2);
  Numbers before = draw<T>(ldc * n);
  Numbers after = before;
  const bool overwrite = std::rand() % 3 == 0;
  if (overwrite) scalars[1] = {};
  for (int column = 0; column < n; ++column) {
    for (int i = 0; i < ldc - 2; ++i) {
      Number sum{};
      for (int j = 0; j < ldb - 1; ++j) {
        const Number a =
            transpose ? element(stored, k, library.form, j, i) : element(stored, k, library.form, i, j);
        sum = cuCfma(op == CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE ? cuConj(a) : a, b[column * ldb + j], sum);
      }
      Number& old = before[column * ldc + i];
      after[column * ldc + i] = cuCfma(scalars[0], sum, cuCmul(scalars[1], old));
      if (overwrite) old.x = NAN;
    }
  }

  const std::vector<T> host = as<T>(scalars);
  const Array<T> device{host}, values{as<T>(csr.values)}, x{as<T>(b)};
  const Array<int> starts{csr.starts}, columns{csr.indices};
  const Array<T> early{as<T>(before)}, late{as<T>(before)};
  // Scalars by value are right in either pointer mode.
  const bool on_device = std::rand() % 2 == 0;
  const T* pointed = on_device ? device : host.data();
  CALL(cusparseSetPointerMode(handle, on_device ? CUSPARSE_POINTER_MODE_DEVICE : CUSPARSE_POINTER_MODE_HOST));
  if (n == 1) {
    CALL(Calls::mv(handle, op, m, k, host[0], form, values, starts, columns, x, host[1], early));
    CALL(Calls::mv(handle, op, m, k, nnz, pointed, form, values, starts, columns, x, pointed + 1, late));
  } else {
    CALL(Calls::mm(handle, op, m, n, k, host[0], form, values, starts, columns, x, ldb, host[1], early, ldc));
    CALL(Calls::mm(handle, op, m, n, k, nnz, pointed, form, values, starts, columns, x, ldb, pointed + 1,
                   late, ldc));
  }
  EXPECT(early.holds(as<T>(after)));
  EXPECT(late.holds(as<T>(after)));
}

template <class Calls, class T = typename Calls::T>
void transpose(const Library& library, Shape shape, cusparseIndexBase_t base, cusparseAction_t copy) {
  const int m = shape.rows;
  const int n = shape.columns;
  const Numbers stored = draw_sparse<T>(shape);
  const Compressed csr{m, n, base, [&](int i, int j) { return stored[i * n + j]; }};
  const Compressed csc{n, m, base, [&](int j, int i) { return stored[i * n + j]; }};
  const int nnz = static_cast<int>(csr.values.size());
  const Array<T> values{as<T>(csr.values)};
  const Array<int> starts{csr.starts}, columns{csr.indices};
  for (const bool early : {true, false}) {
    const std::vector<T> blank(nnz);
    const Array<T> new_values{blank};
    const Array<int> rows{std::vector<int>(nnz, -1)}, new_starts{std::vector<int>(n + 1, -1)};
    CALL(early ? Calls::csc(library.handle, m, n, values, starts, columns, new_values, rows, new_starts, copy,
                            base)
               : Calls::csc(library.handle, m, n, nnz, values, starts, columns, new_values, rows, new_starts,
                            copy, base));
    EXPECT(new_starts.holds(csc.starts) && rows.holds(csc.indices));
    EXPECT(new_values.holds(copy == CUSPARSE_ACTION_NUMERIC ? as<T>(csc.values) : blank));
  }
}

}  // namespace

void check_products() {
  const Library library;
  // The bits of `variant` are the index base, the fill mode, the kind of diagonal and the type of matrix.
  for (int variant = 0; variant < 32; ++variant) {
    CALL(cusparseSetMatIndexBase(library.form, static_cast<cusparseIndexBase_t>(variant & 1)));
    CALL(cusparseSetMatFillMode(library.form, static_cast<cusparseFillMode_t>(variant >> 1 & 1)));
    CALL(cusparseSetMatDiagType(library.form, static_cast<cusparseDiagType_t>(variant >> 2 & 1)));
    CALL(cusparseSetMatType(library.form, static_cast<cusparseMatrixType_t>(variant >> 3)));
    for (const Shape shape : shapes) {
      if (shape.rows != shape.columns && cusparseGetMatType(library.form) != CUSPARSE_MATRIX_TYPE_GENERAL)
        continue;
      for (int op = 0; op < 3; ++op) {
        for_each_type([&]<class Calls>(Calls) {
          multiply<Calls>(library, shape, static_cast<cusparseOperation_t>(op), std::rand() % 2 == 0 ? 1 : 3);
        });
      }
    }
  }
}

void check_transposes() {
  const Library library;
  for_each_type([&]<class Calls>(Calls) {
    for (const Shape shape : shapes) {
      transpose<Calls>(library, shape, CUSPARSE_INDEX_BASE_ZERO, CUSPARSE_ACTION_NUMERIC);
      transpose<Calls>(library, shape, CUSPARSE_INDEX_BASE_ONE, CUSPARSE_ACTION_NUMERIC);
      transpose<Calls>(library, shape, CUSPARSE_INDEX_BASE_ONE, CUSPARSE_ACTION_SYMBOLIC);
    }
  });
}

void check_bad_sizes() {
  const Library library;
  const auto product = [&](int m, int k, int ldb, int ldc) {
    return S::mm(library.handle, CUSPARSE_OPERATION_NON_TRANSPOSE, m, 2, k, 1, library.form, nullptr, nullptr,
                 nullptr, nullptr, ldb, 0, nullptr, ldc);
  };
  EXPECT(product(-1, 4, 4, 4) == CUSPARSE_STATUS_INVALID_VALUE);
  EXPECT(product(4, 4, 3, 4) == CUSPARSE_STATUS_INVALID_VALUE);
  EXPECT(product(4, 4, 4, 3) == CUSPARSE_STATUS_INVALID_VALUE);
  CALL(cusparseSetMatType(library.form, CUSPARSE_MATRIX_TYPE_SYMMETRIC));
  EXPECT(product(3, 4, 4, 4) == CUSPARSE_STATUS_INVALID_VALUE);
  CALL(cudaThreadSynchronize());
}
