#include <fmt/core.h>
#include <isoctx/lu.h>

#include <algorithm>
#include <isoctx/detail/c_interface.hpp>
#include <isoctx/lu.hpp>

using namespace isoctx;
using namespace isoctx::detail;

namespace {

static_assert(sizeof(isoctx_lu_status) == sizeof(LuStatus) &&
              ISOCTX_LU_SINGULAR == static_cast<int>(LuFault::singular) &&
              ISOCTX_LU_NOT_FINITE == static_cast<int>(LuFault::not_finite));

LuShape convert(const isoctx_lu_shape* shape) {
  const auto [scalar, layout, order, right_hand_sides, lda, ldb] = c::required(shape, "the shape");
  if (layout != ISOCTX_ROW_MAJOR && layout != ISOCTX_COLUMN_MAJOR) {
    throw InvalidArgument{fmt::format("{} is not an isoctx_layout", layout)};
  }
  // An initialiser that leaves the member out would otherwise solve nothing, in silence.
  if (right_hand_sides == 0) throw InvalidArgument{"the shape has no right-hand side"};
  return {order, right_hand_sides, layout == ISOCTX_ROW_MAJOR ? Layout::row_major : Layout::column_major, lda,
          ldb};
}

/// The arguments that both solves have.
struct Problem {
  isoctx_workspace* workspace;
  const isoctx_lu_shape* shape;
  std::size_t count;
  const void* a;
  const void* b;
  void* x;

  /// Calls lu_solve with a View of each array, and with `rest`.
  template <template <class> class View>
  auto solve(auto... rest) const {
    Workspace& gpu = c::required(workspace, "the workspace").gpu;
    const LuBatch batch{convert(shape), count};
    if (batch.a_size() > 0 && (a == nullptr || b == nullptr || x == nullptr))
      throw InvalidArgument{"a, b or x is null"};
    const auto as = [&]<class T>(T /*scalar*/) {
      return lu_solve(gpu, batch, View<const T>{static_cast<const T*>(a), batch.a_size()},
                      View<const T>{static_cast<const T*>(b), batch.b_size()},
                      View<T>{static_cast<T*>(x), batch.b_size()}, rest...);
    };
    switch (shape->scalar) {
      case ISOCTX_FLOAT:
        return as(float{});
      case ISOCTX_DOUBLE:
        return as(double{});
      case ISOCTX_COMPLEX_FLOAT:
        return as(std::complex<float>{});
      case ISOCTX_COMPLEX_DOUBLE:
        return as(std::complex<double>{});
      default:
        throw InvalidArgument{fmt::format("{} is not an isoctx_scalar", shape->scalar)};
    }
  }
};

template <class T>
using HostSpan = std::span<T>;

}  // namespace

isoctx_status isoctx_lu_solve(isoctx_workspace* workspace, const isoctx_lu_shape* shape, size_t count,
                              const void* a, const void* b, void* x, isoctx_lu_status* status) {
  isoctx_status solved = ISOCTX_OK;
  const isoctx_status called = c::call([&] {
    const auto each = Problem{workspace, shape, count, a, b, x}.solve<HostSpan>();
    if (status != nullptr) {
      std::ranges::transform(each, status, [](LuStatus one) {
        return isoctx_lu_status{static_cast<int>(one.fault), one.pivot};
      });
    }
    if (const auto bad = std::ranges::find_if_not(each, &LuStatus::ok); bad != each.end()) {
      solved = c::fail(ISOCTX_UNSOLVED,
                       fmt::format("system {}: {}", bad - each.begin(), LuError{*bad}.what()).c_str());
    }
  });
  return called != ISOCTX_OK ? called : solved;
}

isoctx_status isoctx_lu_solve_device(isoctx_workspace* workspace, const isoctx_lu_shape* shape, size_t count,
                                     const void* a, const void* b, void* x, isoctx_lu_status* status) {
  return c::call([&] {
    Problem{workspace, shape, count, a, b, x}.solve<DeviceSpan>(
        DeviceSpan{reinterpret_cast<LuStatus*>(status), count});
  });
}
