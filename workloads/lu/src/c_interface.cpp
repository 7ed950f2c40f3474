#include <fmt/core.h>
#include <isoctx/lu.h>

#include <algorithm>
#include <array>
#include <isoctx/batch_solver.hpp>
#include <isoctx/detail/c_interface.hpp>
#include <isoctx/lu.hpp>
#include <memory>

struct isoctx_solver {
  std::shared_ptr<void> typed;  ///< The BatchSolver for `scalar`.
  int scalar;
};

using namespace isoctx;
using namespace isoctx::detail;

namespace {

static_assert(sizeof(isoctx_lu_status) == sizeof(LuStatus) &&
              ISOCTX_LU_SINGULAR == static_cast<int>(LuFault::singular) &&
              ISOCTX_LU_NOT_FINITE == static_cast<int>(LuFault::not_finite));

/// Calls `body` with a value of the type that `scalar` names.
auto with_type(int scalar, const auto& body) {
  switch (scalar) {
    case ISOCTX_FLOAT:
      return body(float{});
    case ISOCTX_DOUBLE:
      return body(double{});
    case ISOCTX_COMPLEX_FLOAT:
      return body(std::complex<float>{});
    case ISOCTX_COMPLEX_DOUBLE:
      return body(std::complex<double>{});
    default:
      throw InvalidArgument{fmt::format("{} is not an isoctx_scalar", scalar)};
  }
}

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

/// The untyped arrays of a call.
struct Arrays {
  const void* a;
  const void* b;
  void* x;

  /// Calls `body(a, b, x)` with views of the type that `scalar` names, as long as `batch` needs them.
  template <template <class> class View>
  auto visit(int scalar, const LuBatch& batch, const auto& body) const {
    if (batch.a_size() > 0 && (a == nullptr || b == nullptr || x == nullptr))
      throw InvalidArgument{"a, b or x is null"};
    return with_type(scalar, [&]<class T>(T) {
      return body(View<const T>{static_cast<const T*>(a), batch.a_size()},
                  View<const T>{static_cast<const T*>(b), batch.b_size()},
                  View<T>{static_cast<T*>(x), batch.b_size()});
    });
  }
};

template <class T>
using HostSpan = std::span<T>;

/// Runs a call whose body returns the status of each system.
isoctx_status solve_on_host(isoctx_lu_status* out, const std::invocable auto& body) noexcept {
  isoctx_status solved = ISOCTX_OK;
  const isoctx_status called = c::call([&] {
    const auto each = body();
    if (out != nullptr) {
      std::ranges::transform(
          each, out, [](LuStatus one) { return isoctx_lu_status{static_cast<int>(one.fault), one.pivot}; });
    }
    if (const auto bad = std::ranges::find_if_not(each, &LuStatus::ok); bad != each.end()) {
      solved = c::fail(ISOCTX_UNSOLVED,
                       fmt::format("system {}: {}", bad - each.begin(), LuError{*bad}.what()).c_str());
    }
  });
  return called != ISOCTX_OK ? called : solved;
}

}  // namespace

isoctx_status isoctx_lu_solve(isoctx_workspace* workspace, const isoctx_lu_shape* shape, size_t count,
                              const void* a, const void* b, void* x, isoctx_lu_status* status) {
  return solve_on_host(status, [&] {
    Workspace& gpu = c::required(workspace, "the workspace").gpu;
    const LuBatch batch{convert(shape), count};
    return Arrays{a, b, x}.visit<HostSpan>(shape->scalar, batch,
                                           [&](auto... arrays) { return lu_solve(gpu, batch, arrays...); });
  });
}

isoctx_status isoctx_lu_solve_device(isoctx_workspace* workspace, const isoctx_lu_shape* shape, size_t count,
                                     const void* a, const void* b, void* x, isoctx_lu_status* status) {
  return c::call([&] {
    Workspace& gpu = c::required(workspace, "the workspace").gpu;
    const LuBatch batch{convert(shape), count};
    const DeviceSpan<LuStatus> each{reinterpret_cast<LuStatus*>(status), count};
    Arrays{a, b, x}.visit<DeviceSpan>(shape->scalar, batch,
                                      [&](auto... arrays) { lu_solve(gpu, batch, arrays..., each); });
  });
}

isoctx_status isoctx_solver_create(const isoctx_options* options, int scalar, isoctx_solver** solver) {
  return c::create(solver, [&] {
    const ContextOptions given = c::convert(options);
    const BatchSolverOptions wanted{.model = given.model, .device = given.device, .settings = given.settings};
    return with_type(
        scalar, [&]<class T>(T) { return isoctx_solver{std::make_shared<BatchSolver<T>>(wanted), scalar}; });
  });
}

void isoctx_solver_destroy(isoctx_solver* solver) { delete solver; }

isoctx_status isoctx_solver_solve(isoctx_solver* solver, const isoctx_lu_shape* shape, const void* a,
                                  const void* b, void* x, isoctx_lu_status* status) {
  return solve_on_host(status, [&] {
    const isoctx_solver& handle = c::required(solver, "the solver");
    const LuShape form = convert(shape);
    if (shape->scalar != handle.scalar) throw InvalidArgument{"the shape's scalar type is not the solver's"};
    return std::array{Arrays{a, b, x}.visit<HostSpan>(
        handle.scalar, LuBatch{form, 1}, [&]<class T>(auto matrix, auto right, std::span<T> solution) {
          return static_cast<BatchSolver<T>*>(handle.typed.get())->solve(form, matrix, right, solution);
        })};
  });
}
