#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "lu/src/kernels.hpp"
#include "twin.hpp"

namespace isoctx::detail::lu {
namespace {

/// Nearly all of the arithmetic, on memory that nothing else sees.
template <class T>
__attribute__((no_sanitize("address", "thread", "undefined"))) void subtract(T* from, const T* row, T factor,
                                                                             int count) {
  for (int i = 0; i < count; ++i) from[i] -= factor * row[i];
}

/// L and U, with the rows where they were in A.
template <class T>
struct Decomposition {
  template <class Element>
  Decomposition(Strided<Element> matrix, int size)
      : order{size}, values(std::size_t{1} * size * size), rows(size) {
    std::iota(rows.begin(), rows.end(), 0);
    for (int i = 0; i < size * size; ++i) values[i] = matrix(i / size, i % size);
  }

  T* row(int step) { return values.data() + std::ptrdiff_t{rows[step]} * order; }

  LuStatus factor() {
    for (int k = 0; k < order; ++k) {
      const auto size = [&](std::int32_t i) {
        const T value = values[i * order + k];
        const auto sum = std::abs(std::real(value)) + std::abs(std::imag(value));
        return std::isnan(sum) ? std::numeric_limits<decltype(sum)>::infinity() : sum;
      };
      std::swap(rows[k], *std::ranges::max_element(rows.begin() + k, rows.end(), {}, size));
      if (!std::isnormal(size(rows[k])))
        return {size(rows[k]) < 1 ? LuFault::singular : LuFault::not_finite, k};
      for (int i = k + 1; i < order; ++i)
        subtract(row(i) + k + 1, row(k) + k + 1, row(i)[k] /= row(k)[k], order - k - 1);
    }
    return {};
  }

  void solve(const Placement& place, const Arrays<T>& arrays) {
    std::vector<T> x(order);
    for (int side = 0; side < place.right_hand_sides; ++side) {
      for (int i = 0; i < order; ++i)
        x[i] = place.vectors(arrays.b)(rows[i], side) - std::inner_product(row(i), row(i) + i, x.data(), T{});
      for (int i = order; i-- > 0;)
        x[i] = (x[i] - std::inner_product(row(i) + i + 1, row(i) + order, x.data() + i + 1, T{})) / row(i)[i];
      for (int i = 0; i < order; ++i) place.vectors(arrays.x)(i, side) = x[i];
    }
  }

  int order;
  std::vector<T> values;
  std::vector<std::int32_t> rows;
};

}  // namespace

template <LuScalar T>
int Strips<T>::max_order(const Device& /*device*/) {
  return 128;
}

template <LuScalar T>
void Strips<T>::run(const Queue& queue, const Group& group, const Arrays<T>& arrays,
                    const Factors<T>& factors) {
  queue_twin(queue, [=] {
    for (std::int64_t member = 0; member < group.count; ++member) {
      const Placement place = group[member];
      Decomposition<T> lu{place.matrix(arrays.a), place.order};
      arrays.status[place.index] = lu.factor();
      if (factors.values == nullptr) {
        lu.solve(place, arrays);
        continue;
      }
      std::ranges::copy(lu.rows, factors.permutation(member));
      for (int i = 0; i < lu.order * lu.order; ++i)
        factors.matrix(member)(i / lu.order, i % lu.order) = lu.values[i];
    }
  });
}

template <LuScalar T>
std::size_t Blocked<T>::scratch_size(const Device& /*device*/, int order) {
  return order;
}

template <LuScalar T>
void Blocked<T>::factor(const Queue& queue, const Group& group, const Arrays<T>& arrays,
                        const Factors<T>& factors, T* scratch) {
  queue_twin(queue, [=] { std::fill_n(scratch, group.count * group.order, T{}); });
  Strips<T>::run(queue, group, arrays, factors);
}

template <LuScalar T>
std::size_t Substitution<T>::scratch_size(const Group& group) {
  return group.order;
}

template <LuScalar T>
void Substitution<T>::run(const Queue& queue, const Group& group, const Arrays<T>& arrays,
                          const Factors<T>& factors, T* scratch) {
  queue_twin(queue, [=] {
    std::fill_n(scratch, group.count * group.order, T{});
    for (std::int64_t member = 0; member < group.count; ++member) {
      Decomposition<T> lu{factors.matrix(member), group[member].order};
      std::copy_n(factors.permutation(member), lu.order, lu.rows.begin());
      lu.solve(group[member], arrays);
    }
  });
}

void gather(const Queue& queue, std::span<const Piece> pieces) {
  queue_twin(queue, [=] {
    for (const auto& [from, to, bytes] : pieces) std::copy_n(from, bytes, to);
  });
}

#define ISOCTX_INSTANTIATE(T) \
  template struct Strips<T>;  \
  template struct Blocked<T>; \
  template struct Substitution<T>;
ISOCTX_FOR_EACH_LU_SCALAR(ISOCTX_INSTANTIATE)
#undef ISOCTX_INSTANTIATE

}  // namespace isoctx::detail::lu
