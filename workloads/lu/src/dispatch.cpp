#include "dispatch.hpp"

#include <algorithm>
#include <isoctx/detail/timeline.hpp>

#include "native.hpp"

namespace isoctx::detail::lu {
namespace {

/// Factors that nobody keeps take at most this share of the device; a larger group goes in rounds.
constexpr std::size_t scratch_share = 32;

/// While the device has room to spare, factoring for each right-hand side is faster: it takes one launch.
bool worth_factoring_once(const Device& device, const Group& group) {
  constexpr int most_repeats = 1024;
  constexpr double spare_elements = 8192;  // For each multiprocessor.
  constexpr double overhead_elements = 4;  // What a system costs besides its matrix.
  const double elements = (overhead_elements + group.order * group.order) * static_cast<double>(group.count) *
                          group.right_hand_sides;
  return group.right_hand_sides > (elements <= spare_elements * device.multiprocessors ? most_repeats : 1);
}

/// Calls `visit(group, its number)` for each group, with the context current and the list on the device.
void for_each_group(Workspace& gpu, const Plan& plan, const Placement* list,
                    const std::invocable<const Group&, std::size_t> auto& visit) {
  const TimelineRange range{"isoctx LU"};
  const Activation active = gpu.activate();
  const auto uploaded = list != nullptr || plan.list.empty() ? Buffer<Placement>{} : gpu.upload(plan.list);
  for (std::size_t i = 0; i < plan.groups.size(); ++i) {
    Group group = plan.groups[i];
    group.list = list != nullptr ? list : uploaded.data();
    visit(group, i);
  }
}

template <class T>
void factor_group(const Workspace& gpu, const Group& group, const Arrays<T>& arrays,
                  const Factors<T>& factors) {
  const Arrays<T> matrices{.a = arrays.a, .status = arrays.status};
  if (group.order <= Strips<T>::max_order(gpu.device()))
    return Strips<T>::run(queue_of(gpu), group, matrices, factors);
  auto scratch = gpu.allocate<T>(group.count * Blocked<T>::scratch_size(gpu.device(), group.order));
  Blocked<T>::factor(queue_of(gpu), group, matrices, factors, scratch.data());
}

template <class T>
void substitute_group(const Workspace& gpu, const Group& group, const Arrays<T>& arrays,
                      const Factors<T>& factors) {
  auto scratch = gpu.allocate<T>(group.count * Substitution<T>::scratch_size(group));
  Substitution<T>::run(queue_of(gpu), group, arrays, factors, scratch.data());
}

template <class T>
void solve_through_memory(const Workspace& gpu, const Group& group, const Arrays<T>& arrays) {
  const std::int64_t slot = Dispatch<T>::factors_of(gpu.device(), group, nullptr, nullptr).slot();
  const auto room = static_cast<std::int64_t>(gpu.device().memory_bytes / scratch_share / sizeof(T));
  const std::int64_t rounds = ceil_div(group.count, std::max<std::int64_t>(room / (slot + 1), 1));
  const std::int64_t each = ceil_div(group.count, rounds);
  auto values = gpu.allocate<T>(each * slot);
  auto rows = gpu.allocate<std::int32_t>(each * group.order);
  const Factors<T> factors = Dispatch<T>::factors_of(gpu.device(), group, values.data(), rows.data());
  for (std::int64_t done = 0; done < group.count; done += each) {
    Group round = group;
    round.first += done;
    round.count = std::min(each, group.count - done);
    factor_group(gpu, round, arrays, factors);
    substitute_group(gpu, round, arrays, factors);
  }
}

}  // namespace

template <LuScalar T>
Shelves<T>::Shelves(const Device& device, const Plan& plan) {
  for (const Group& group : plan.groups) {
    starts.push_back(sizes);
    const std::int64_t slot = Dispatch<T>::factors_of(device, group, nullptr, nullptr).slot();
    sizes.values += round_up(group.count * slot, Blocked<T>::pitch_granule);
    sizes.rows += group.count * group.order;
  }
}

template <LuScalar T>
Factors<T> Dispatch<T>::factors_of(const Device& device, const Group& group, T* values, std::int32_t* rows) {
  if (group.order <= Strips<T>::max_order(device))
    return {values, rows, group.order, group.order, Layout::column_major};
  return {values, rows, group.order, round_up(group.order, Blocked<T>::pitch_granule), Layout::row_major};
}

template <LuScalar T>
void Dispatch<T>::solve(Workspace& gpu, const Plan& plan, const Arrays<T>& arrays, const Placement* list) {
  for_each_group(gpu, plan, list, [&](const Group& group, std::size_t /*number*/) {
    if (group.order > Strips<T>::max_order(gpu.device()) || worth_factoring_once(gpu.device(), group)) {
      solve_through_memory(gpu, group, arrays);
    } else {
      Strips<T>::run(queue_of(gpu), group, arrays, {});
    }
  });
}

template <LuScalar T>
void Dispatch<T>::factor(Workspace& gpu, const Plan& plan, const Arrays<T>& arrays, T* values,
                         std::int32_t* rows) {
  const Shelves<T> shelves{gpu.device(), plan};
  for_each_group(gpu, plan, nullptr, [&](const Group& group, std::size_t number) {
    const auto& start = shelves.starts[number];
    factor_group(gpu, group, arrays,
                 factors_of(gpu.device(), group, values + start.values, rows + start.rows));
  });
}

template <LuScalar T>
void Dispatch<T>::substitute(Workspace& gpu, const Plan& plan, const Arrays<T>& arrays, const T* values,
                             const std::int32_t* rows) {
  const Shelves<T> shelves{gpu.device(), plan};
  for_each_group(gpu, plan, nullptr, [&](const Group& group, std::size_t number) {
    const auto& start = shelves.starts[number];
    // Substitution only reads them.
    substitute_group(gpu, group, arrays,
                     factors_of(gpu.device(), group, const_cast<T*>(values) + start.values,
                                const_cast<std::int32_t*>(rows) + start.rows));
  });
}

#define ISOCTX_INSTANTIATE(T) \
  template struct Shelves<T>; \
  template struct Dispatch<T>;
ISOCTX_FOR_EACH_LU_SCALAR(ISOCTX_INSTANTIATE)
#undef ISOCTX_INSTANTIATE

}  // namespace isoctx::detail::lu
