#include "lapack/lapack.hpp"

#include <algorithm>
#include <complex>
#include <string_view>
#include <tuple>

namespace {

template <class T>
using Getrf = void(const int* m, const int* n, T* a, const int* lda, int* pivots, int* info);
template <class T>
using Getrs = void(const char* transpose, const int* n, const int* nrhs, const T* a, const int* lda,
                   const int* pivots, T* b, const int* ldb, int* info);
template <class T>
using Gesv = void(const int* n, const int* nrhs, T* a, const int* lda, int* pivots, T* b, const int* ldb,
                  int* info);

}  // namespace

#define ISOCTX_LAPACK_TYPES(X) X(s, float) X(d, double) X(c, std::complex<float>) X(z, std::complex<double>)

extern "C" {
#define ISOCTX_DECLARE(letter, T) \
  Getrf<T> letter##getrf_;        \
  Getrs<T> letter##getrs_;        \
  Gesv<T> letter##gesv_;
ISOCTX_LAPACK_TYPES(ISOCTX_DECLARE)

char* openblas_get_config();
char* openblas_get_corename();

// OpenBLAS reads its settings from the environment as it is loaded. The linker sends those reads here, so
// that the programs that isoctx starts inherit no change.
const char* __wrap_getenv(const char* name) {
  const std::string_view setting{name};
  if (setting == "OPENBLAS_NUM_THREADS") return "1";
#ifdef __x86_64__
  if (setting == "OPENBLAS_CORETYPE") {  // Its own choice is SSE3 on every processor newer than itself.
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx512vl")) return "SkylakeX";
    if (__builtin_cpu_supports("avx2")) return __builtin_cpu_is("amd") ? "Zen" : "Haswell";
  }
#endif
  return nullptr;
}
}

namespace isoctx::lapack {
namespace {

#define ISOCTX_LIST(letter, T) &letter##getrf_, &letter##getrs_, &letter##gesv_,
constexpr std::tuple routines{ISOCTX_LAPACK_TYPES(ISOCTX_LIST)};

struct Extents {
  explicit Extents(std::size_t rows, std::size_t b_size = 0)
      : n{static_cast<int>(rows)}, leading{std::max(n, 1)}, sides{static_cast<int>(b_size / leading)} {}

  int n;
  int leading;
  int sides;
};

}  // namespace

template <class T>
int getrf(std::span<T> a, std::span<int> pivots) {
  const Extents size{pivots.size()};
  int info = 0;
  std::get<Getrf<T>*>(routines)(&size.n, &size.n, a.data(), &size.leading, pivots.data(), &info);
  return info;
}

template <class T>
void getrs(Transpose transpose, std::span<const T> factors, std::span<const int> pivots, std::span<T> b) {
  const Extents size{pivots.size(), b.size()};
  int info = 0;
  std::get<Getrs<T>*>(routines)(transpose == Transpose::yes ? "T" : "N", &size.n, &size.sides, factors.data(),
                                &size.leading, pivots.data(), b.data(), &size.leading, &info);
}

template <class T>
int gesv(std::span<T> a, std::span<int> pivots, std::span<T> b) {
  const Extents size{pivots.size(), b.size()};
  int info = 0;
  std::get<Gesv<T>*>(routines)(&size.n, &size.sides, a.data(), &size.leading, pivots.data(), b.data(),
                               &size.leading, &info);
  return info;
}

#define ISOCTX_INSTANTIATE(letter, T)                                                     \
  template int getrf(std::span<T>, std::span<int>);                                       \
  template void getrs(Transpose, std::span<const T>, std::span<const int>, std::span<T>); \
  template int gesv(std::span<T>, std::span<int>, std::span<T>);
ISOCTX_LAPACK_TYPES(ISOCTX_INSTANTIATE)

std::string description() {
  const std::string config = openblas_get_config();  // The name and version, then the build's options.
  return config.substr(0, config.find(' ', config.find(' ') + 1)) + ", " + openblas_get_corename();
}

}  // namespace isoctx::lapack
