#pragma once

// What the host code and the kernels agree on.

#include <complex>
#include <cstddef>
#include <cstdint>
#include <isoctx/lu_batch.hpp>
#include <isoctx/lu_status.hpp>
#include <span>

#include "ceil_div.hpp"
#include "queue.hpp"

#define ISOCTX_FOR_EACH_LU_SCALAR(X) X(float) X(double) X(std::complex<float>) X(std::complex<double>)

namespace isoctx::detail::lu {

/// A matrix in device memory, in any layout.
template <class T>
struct Strided {
  T* data;
  int row_stride;
  int column_stride;

  constexpr T& operator()(int row, int column) const {
    return data[std::int64_t{row} * row_stride + std::int64_t{column} * column_stride];
  }
};

template <class T>
constexpr Strided<T> strided(T* data, Layout layout, int leading) {
  return layout == Layout::row_major ? Strided<T>{data, leading, 1} : Strided<T>{data, 1, leading};
}

/// An LuSystem as a kernel reads it.
struct alignas(16) Placement {
  static constexpr int absent = -1;

  std::int64_t a_offset;
  std::int64_t b_offset;
  std::int64_t index;  ///< In the caller's batch.
  int order;
  int right_hand_sides;
  int lda;
  int ldb;
  Layout layout;

  template <class T>
  constexpr Strided<T> matrix(T* a) const {
    return strided(a + a_offset, layout, lda);
  }
  template <class T>
  constexpr Strided<T> vectors(T* b) const {
    return strided(b + b_offset, layout, ldb);
  }
};

/// Systems of about one size, which are solved by the same launches.
struct Group {
  std::int64_t first;  ///< In `list`, or in the progression from `origin`.
  std::int64_t count;
  int order;             ///< The largest.
  int right_hand_sides;  ///< The most.
  const Placement* list = nullptr;
  Placement origin{};  ///< Without a list: system 0, and the steps from one to the next.
  std::int64_t a_stride = 0;
  std::int64_t b_stride = 0;

  /// Past the end, a system of order `absent`.
  constexpr Placement operator[](std::int64_t member) const {
    const std::int64_t at = first + (member < count ? member : 0);
    Placement place = origin;
    place.a_offset += at * a_stride;
    place.b_offset += at * b_stride;
    place.index = at;
    if (list != nullptr) place = list[at];
    if (member >= count) place.order = Placement::absent;
    return place;
  }
};

/// The caller's arrays. `b` and `x` are null when only factors are wanted.
template <class T>
struct Arrays {
  const T* a;
  const T* b;
  T* x;
  LuStatus* status;
};

/// The factors of a group, in a slot of one size for each member. Rows never move: row i of L and U is
/// stored where row rows[i] of A was.
template <class T>
struct Factors {
  T* values;  ///< Null when only solutions are wanted.
  std::int32_t* rows;
  int order;
  int pitch;
  Layout layout;

  [[nodiscard]] constexpr std::int64_t slot() const { return std::int64_t{order} * pitch; }
  constexpr Strided<T> matrix(std::int64_t member) const {
    return strided(values + member * slot(), layout, pitch);
  }
  constexpr std::int32_t* permutation(std::int64_t member) const { return rows + member * order; }
};

/// Systems that fit in the registers and shared memory of one block. Factors are column-major.
template <LuScalar T>
struct Strips {
  static int max_order(const Device& device);

  /// Stores the factors if there is a place for them. If not it solves, factoring anew for each right-hand
  /// side.
  static void run(const Queue& queue, const Group& group, const Arrays<T>& arrays, const Factors<T>& factors);
};

/// Systems of any size. Factors are row-major, with a pitch that is a multiple of `pitch_granule`.
template <LuScalar T>
struct Blocked {
  static constexpr int pitch_granule = 4;

  /// Elements of scratch memory for each member of a group.
  static std::size_t scratch_size(const Device& device, int order);
  static void factor(const Queue& queue, const Group& group, const Arrays<T>& arrays,
                     const Factors<T>& factors, T* scratch);
};

/// Solves for every right-hand side with factors from either.
template <LuScalar T>
struct Substitution {
  /// Elements of scratch memory for each member of a group.
  static std::size_t scratch_size(const Group& group);
  static void run(const Queue& queue, const Group& group, const Arrays<T>& arrays, const Factors<T>& factors,
                  T* scratch);
};

/// A stretch of pinned memory, and where on the device it goes.
struct alignas(32) Piece {
  static constexpr std::size_t alignment = 16;  ///< Of both addresses and of the size.
  static constexpr std::size_t max_bytes = 16 << 10;

  const std::byte* from;
  std::byte* to;
  std::size_t bytes;
};

/// Copies many pieces in one launch. The list is in pinned memory too.
void gather(const Queue& queue, std::span<const Piece> pieces);

template <std::integral I>
constexpr I round_up(I value, std::type_identity_t<I> granule) {
  return ceil_div(value, granule) * granule;
}

}  // namespace isoctx::detail::lu
