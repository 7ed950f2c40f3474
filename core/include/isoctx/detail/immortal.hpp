#pragma once

namespace isoctx::detail {

/// The one T, made on first use and never destroyed: detached threads and static destructors outlive main.
template <class T>
[[nodiscard]] T& immortal() {
  static T* const instance = new T;
  return *instance;
}

}  // namespace isoctx::detail
