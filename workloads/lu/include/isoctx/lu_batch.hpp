#pragma once

#include <complex>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace isoctx {
namespace detail::lu {
struct Plan;
}

template <class T>
concept LuScalar = std::same_as<T, float> || std::same_as<T, double> ||
                   std::same_as<T, std::complex<float>> || std::same_as<T, std::complex<double>>;

/// The most rows, and the most right-hand sides, of one system.
inline constexpr std::size_t max_lu_order = std::size_t{1} << 16U;

enum class Layout : std::uint8_t { row_major, column_major };

/// The form of a system A X = B, in which A is order x order, and B and X are order x right_hand_sides.
struct LuShape {
  std::size_t order = 0;
  std::size_t right_hand_sides = 1;
  Layout layout = Layout::row_major;  ///< Of A, B and X alike.
  std::size_t lda = 0;                ///< Elements from one row (or column) of A to the next. 0 means no gap.
  std::size_t ldb = 0;                ///< The same for B and X.

  friend bool operator==(const LuShape&, const LuShape&) = default;
};

/// Where a system starts in the arrays of a call, in elements. X lies in its array as B does in its own.
struct LuSystem {
  LuShape shape;
  std::size_t a_offset = 0;
  std::size_t b_offset = 0;
};

/// Elements from one system to the next. 0 means that each starts where the last one's rows (or columns) end.
struct LuStrides {
  std::size_t a = 0;
  std::size_t b = 0;
};

/// The shapes and places of the systems of a call, checked and sorted by size once. It holds no values and
/// belongs to no context. Immutable and cheap to copy. The constructors throw InvalidArgument.
class LuBatch {
 public:
  /// `count` systems of one shape.
  LuBatch(const LuShape& shape, std::size_t count, const LuStrides& strides = {});
  /// Systems of any shapes, one after another.
  explicit LuBatch(std::span<const LuShape> shapes);
  /// Systems of any shapes, anywhere. They may share a matrix, but their solutions must not overlap.
  explicit LuBatch(std::span<const LuSystem> systems);

  [[nodiscard]] std::size_t size() const noexcept;
  /// A system, with its leading dimensions filled in.
  [[nodiscard]] LuSystem operator[](std::size_t index) const;

  /// The fewest elements that the array of matrices may have.
  [[nodiscard]] std::size_t a_size() const noexcept;
  /// The same for the arrays of right-hand sides and of solutions.
  [[nodiscard]] std::size_t b_size() const noexcept;

  [[nodiscard]] const detail::lu::Plan& plan() const noexcept { return *plan_; }

 private:
  std::shared_ptr<const detail::lu::Plan> plan_;
};

}  // namespace isoctx
