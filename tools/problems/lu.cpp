#include "problems/lu.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <type_traits>
#include <utility>

#include "lapack/lapack.hpp"
#include "problems/noise.hpp"

namespace isoctx::problems {
namespace {

template <class T>
using Real = decltype(std::real(T{}));

/// Precise enough for the residual of a solution in T.
template <class T, class R = std::conditional_t<std::is_same_v<Real<T>, float>, double, long double>>
using Wide = std::conditional_t<std::is_same_v<T, Real<T>>, R, std::complex<R>>;

template <class T>
constexpr Real<T> epsilon = std::numeric_limits<Real<T>>::epsilon();

/// One matrix of a system, in the array that holds them all.
template <class T>
struct View {
  T* data;
  std::size_t rows;
  std::size_t columns;
  std::size_t leading;
  Layout layout;

  T& operator()(std::size_t i, std::size_t j) const {
    return data[layout == Layout::row_major ? i * leading + j : j * leading + i];
  }

  [[nodiscard]] std::span<T> span() const {
    return rows * columns == 0 ? std::span<T>{} : std::span<T>{data, &(*this)(rows - 1, columns - 1) + 1};
  }

  /// Calls `visit(element, i, j)` in the order of memory.
  void each(const auto& visit) const {
    const bool by_row = layout == Layout::row_major;
    for (std::size_t line = 0; line < (by_row ? rows : columns); ++line) {
      for (std::size_t k = 0; k < (by_row ? columns : rows); ++k) {
        visit(data[line * leading + k], by_row ? line : k, by_row ? k : line);
      }
    }
  }
};

template <class T>
View<T> matrix_in(T* a, const LuSystem& system) {
  const LuShape& shape = system.shape;
  return {a + system.a_offset, shape.order, shape.order, shape.lda, shape.layout};
}

template <class T>
View<T> vectors_in(T* b, const LuSystem& system) {
  const LuShape& shape = system.shape;
  return {b + system.b_offset, shape.order, shape.right_hand_sides, shape.ldb, shape.layout};
}

template <class T>
T draw(Noise& noise) {
  T value{static_cast<Real<T>>(noise())};
  if constexpr (!std::is_same_v<T, Real<T>>) value.imag(static_cast<Real<T>>(noise()));
  return value;
}

template <class T>
double magnitude(T value) {
  return static_cast<double>(std::abs(std::real(value)) + std::abs(std::imag(value)));
}

template <class T>
void scale_badly(const View<T>& a, Noise& noise) {
  constexpr double octaves = std::numeric_limits<Real<T>>::max_exponent / 6.0;
  std::vector<Real<T>> scales(2 * a.rows);
  for (auto& scale : scales) scale = static_cast<Real<T>>(std::exp2(octaves * noise()));
  a.each([&](T& value, std::size_t i, std::size_t j) { value *= scales[i] * scales[a.rows + j]; });
}

template <class T>
void make_nearly_singular(const View<T>& a, Noise& noise) {
  for (std::size_t j = 0; a.rows >= 3 && j < a.columns; ++j) {
    a(a.rows - 1, j) = a(0, j) + a(1, j) + draw<T>(noise) * (64 * epsilon<T>);
  }
}

template <class T>
std::vector<std::remove_const_t<T>> column_major(const View<T>& view) {
  std::vector<std::remove_const_t<T>> packed(view.rows * view.columns);
  view.each([&](T& value, std::size_t i, std::size_t j) { packed[j * view.rows + i] = value; });
  return packed;
}

}  // namespace

template <LuScalar T>
LuProblem<T>::LuProblem(LuBatch systems, std::uint64_t seed, Conditioning conditioning)
    : batch{std::move(systems)},
      a(batch.a_size(), std::numeric_limits<Real<T>>::quiet_NaN()),
      b(batch.b_size(), std::numeric_limits<Real<T>>::quiet_NaN()) {
  Noise noise{seed};
  const auto fill = [&](T& value, std::size_t /*i*/, std::size_t /*j*/) { value = draw<T>(noise); };
  for (std::size_t i = 0; i < batch.size(); ++i) {
    const LuSystem system = batch[i];
    const View<T> matrix = matrix_in(a.data(), system);
    matrix.each(fill);
    vectors_in(b.data(), system).each(fill);
    if (conditioning == Conditioning::badly_scaled) scale_badly(matrix, noise);
    if (conditioning == Conditioning::nearly_singular) make_nearly_singular(matrix, noise);
  }
}

template <LuScalar T>
T& LuProblem<T>::element(std::size_t system, std::size_t row, std::size_t column) {
  return matrix_in(a.data(), batch[system])(row, column);
}

template <LuScalar T>
std::span<const T> LuProblem<T>::matrix(std::size_t system) const {
  return matrix_in(a.data(), batch[system]).span();
}

template <LuScalar T>
std::span<T> LuProblem<T>::part(std::span<T> all, std::size_t system) const {
  return vectors_in(all.data(), batch[system]).span();
}

template <LuScalar T>
std::span<const T> LuProblem<T>::right_hand_side(std::size_t system) const {
  return vectors_in(b.data(), batch[system]).span();
}

template <LuScalar T>
double LuProblem<T>::backward_error(std::span<const T> x, std::size_t system) const {
  const LuSystem place = batch[system];
  const auto matrix = matrix_in(a.data(), place);
  const auto right = vectors_in(b.data(), place);
  const auto solution = vectors_in(x.data(), place);
  double worst = 0;
  for (std::size_t column = 0; column < right.columns; ++column) {
    double residual = 0;
    double a_norm = 0;
    double b_norm = 0;
    double x_norm = 0;
    for (std::size_t i = 0; i < matrix.rows; ++i) {
      Wide<T> rest{right(i, column)};
      double row_sum = 0;
      for (std::size_t j = 0; j < matrix.columns; ++j) {
        rest -= Wide<T>{matrix(i, j)} * Wide<T>{solution(j, column)};
        row_sum += magnitude(matrix(i, j));
      }
      if (!std::isfinite(magnitude(rest))) return std::numeric_limits<double>::infinity();
      residual = std::max(residual, magnitude(rest));
      a_norm = std::max(a_norm, row_sum);
      b_norm = std::max(b_norm, magnitude(right(i, column)));
      x_norm = std::max(x_norm, magnitude(solution(i, column)));
    }
    if (residual > 0) worst = std::max(worst, residual / (a_norm * x_norm + b_norm) / epsilon<T>);
  }
  return worst;
}

template <LuScalar T>
double LuProblem<T>::backward_error(std::span<const T> x) const {
  double worst = 0;
  for (std::size_t i = 0; i < batch.size(); ++i) worst = std::max(worst, backward_error(x, i));
  return worst;
}

template <LuScalar T>
bool LuProblem<T>::solved_by(std::span<const T> x, std::size_t system) const {
  return backward_error(x, system) <= 4 + static_cast<double>(batch[system].shape.order) / 8;
}

template <LuScalar T>
bool LuProblem<T>::solved_by(std::span<const T> x) const {
  for (std::size_t i = 0; i < batch.size(); ++i) {
    if (!solved_by(x, i)) return false;
  }
  return true;
}

template <LuScalar T>
std::vector<T> LuProblem<T>::reference() const {
  std::vector<T> x = b;
  for (std::size_t system = 0; system < batch.size(); ++system) {
    const View<T> solution = vectors_in(x.data(), batch[system]);
    if (solution.span().empty()) continue;
    auto factors = column_major(matrix_in(a.data(), batch[system]));
    auto columns = column_major(solution);
    std::vector<int> pivots(solution.rows);
    lapack::gesv<T>(factors, pivots, columns);
    solution.each([&](T& value, std::size_t i, std::size_t j) { value = columns[j * solution.rows + i]; });
  }
  return x;
}

bool solve_on_cpu(const LuProblem<double>& problem, std::size_t system, std::span<double> x) {
  thread_local std::vector<double> factors;
  thread_local std::vector<int> pivots;
  const LuShape shape = problem.batch[system].shape;
  const auto matrix = problem.matrix(system);
  const auto solution = problem.part(x, system);
  factors.assign(matrix.begin(), matrix.end());
  pivots.resize(shape.order);
  std::ranges::copy(problem.right_hand_side(system), solution.begin());
  if (lapack::getrf<double>(factors, pivots) != 0) return false;
  const auto transpose = shape.layout == Layout::row_major ? lapack::Transpose::yes : lapack::Transpose::no;
  lapack::getrs<double>(transpose, factors, pivots, solution);
  return true;
}

template struct LuProblem<float>;
template struct LuProblem<double>;
template struct LuProblem<std::complex<float>>;
template struct LuProblem<std::complex<double>>;

}  // namespace isoctx::problems
