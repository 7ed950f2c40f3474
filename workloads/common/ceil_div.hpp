#pragma once

#include <concepts>
#include <type_traits>

namespace isoctx::detail {

/// How many parts of `size` cover `count`.
template <std::integral T>
constexpr T ceil_div(T count, std::type_identity_t<T> size) {
  return (count + size - 1) / size;
}

}  // namespace isoctx::detail
