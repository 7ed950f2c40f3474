#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <isoctx/error.hpp>
#include <isoctx/lu_batch.hpp>
#include <limits>
#include <utility>

#include "plan.hpp"

namespace isoctx::detail::lu {
namespace {

/// Few enough that no count of bytes overflows.
constexpr std::size_t max_elements = std::size_t{1} << 58U;

Lines checked(std::string_view name, std::size_t count, std::size_t length, std::size_t leading) {
  if (std::max(count, length) > max_lu_order) {
    throw InvalidArgument{fmt::format("a system can have at most {} rows and right-hand sides, not {}",
                                      max_lu_order, std::max(count, length))};
  }
  constexpr std::size_t most = std::numeric_limits<int>::max();
  if (leading != 0 && (leading < length || leading > most)) {
    throw InvalidArgument{fmt::format("{} can be {} to {}, not {}", name, length, most, leading)};
  }
  return {count, length, leading == 0 ? length : leading};
}

/// start + count * step, or InvalidArgument.
std::size_t advance(std::size_t start, std::size_t count, std::size_t step) {
  if (start > max_elements || (step != 0 && count > (max_elements - start) / step)) {
    throw InvalidArgument{"the batch spans more elements than memory can address"};
  }
  return start + count * step;
}

std::size_t stride(std::string_view name, std::size_t given, const Lines& lines) {
  if (given != 0 && given < lines.extent()) {
    throw InvalidArgument{
        fmt::format("the stride of {} is {}, but a system spans {}", name, given, lines.extent())};
  }
  return given == 0 ? lines.count * lines.pitch : given;
}

/// The size of an array that holds `lines` from `offset` on.
std::size_t end_of(std::size_t offset, const Lines& lines) {
  const std::size_t end = advance(offset, 1, lines.extent());
  return lines.elements() == 0 ? 0 : end;
}

Placement place(const LuSystem& system, std::size_t index) {
  return {.a_offset = static_cast<std::int64_t>(system.a_offset),
          .b_offset = static_cast<std::int64_t>(system.b_offset),
          .index = static_cast<std::int64_t>(index),
          .order = static_cast<int>(system.shape.order),
          .right_hand_sides = static_cast<int>(system.shape.right_hand_sides),
          .lda = static_cast<int>(lines_of_a(system.shape).pitch),
          .ldb = static_cast<int>(lines_of_b(system.shape).pitch),
          .layout = system.shape.layout};
}

/// Systems with the same key form a group. No member is far smaller than the largest, in either direction.
std::pair<unsigned, unsigned> group_key(const Placement& system) {
  const auto order = static_cast<unsigned>(system.order);
  const unsigned step = std::max(4U, std::bit_ceil(order) / (order > 64 && order <= 128 ? 8 : 4));
  return {round_up(order, step), std::bit_width(static_cast<unsigned>(system.right_hand_sides))};
}

Plan plan_uniform(const LuShape& shape, std::size_t count, const LuStrides& strides) {
  const Lines a = lines_of_a(shape);
  const Lines b = lines_of_b(shape);
  const std::size_t a_stride = stride("a", strides.a, a);
  const std::size_t b_stride = stride("b", strides.b, b);
  if (count == 0) return {};
  const Placement origin = place({shape}, 0);
  const Group group{.first = 0,
                    .count = static_cast<std::int64_t>(advance(0, count, 1)),
                    .order = origin.order,
                    .right_hand_sides = origin.right_hand_sides,
                    .origin = origin,
                    .a_stride = static_cast<std::int64_t>(a_stride),
                    .b_stride = static_cast<std::int64_t>(b_stride)};
  return {.groups = {group},
          .size = count,
          .a_size = end_of(advance(0, count - 1, a_stride), a),
          .b_size = end_of(advance(0, count - 1, b_stride), b),
          .b_elements = count * b.elements()};
}

/// Solutions may interleave, as the columns of one row-major matrix do, but may share no element.
void require_solutions_apart(std::span<const LuSystem> systems) {
  const auto reaches_next = [](const LuSystem& system, const LuSystem& next) {
    return system.b_offset + lines_of_b(system.shape).extent() > next.b_offset;
  };
  if (std::ranges::adjacent_find(systems, reaches_next) == systems.end()) return;

  struct Run {
    std::size_t start;
    std::size_t end;
    std::size_t system;
  };
  std::vector<Run> runs;
  for (std::size_t i = 0; i < systems.size(); ++i) {
    Lines lines = lines_of_b(systems[i].shape);
    if (lines.length == lines.pitch) lines = {1, lines.elements(), 0};
    for (std::size_t line = 0; line < lines.count && lines.length != 0; ++line) {
      const std::size_t start = systems[i].b_offset + line * lines.pitch;
      runs.push_back({start, start + lines.length, i});
    }
  }
  std::ranges::sort(runs, {}, &Run::start);
  const auto first =
      std::ranges::adjacent_find(runs, [](const Run& run, const Run& next) { return run.end > next.start; });
  if (first == runs.end()) return;
  throw InvalidArgument{
      fmt::format("the solutions of systems {} and {} overlap at element {}; check their b_offset",
                  first->system, first[1].system, first[1].start)};
}

Plan plan_mixed(std::span<const LuSystem> systems) {
  Plan plan{.position = std::vector<std::int64_t>(systems.size()), .size = systems.size()};
  plan.list.reserve(systems.size());
  for (const LuSystem& system : systems) {
    plan.list.push_back(place(system, plan.list.size()));
    plan.a_size = std::max(plan.a_size, end_of(system.a_offset, lines_of_a(system.shape)));
    plan.b_size = std::max(plan.b_size, end_of(system.b_offset, lines_of_b(system.shape)));
    plan.b_elements += lines_of_b(system.shape).elements();
  }
  require_solutions_apart(systems);
  std::ranges::sort(plan.list, std::greater{},
                    [](const Placement& system) { return std::pair{group_key(system), -system.index}; });
  for (std::int64_t at = 0; at < std::ssize(plan.list); ++at) {
    const Placement& system = plan.list[at];
    if (at == 0 || group_key(system) != group_key(plan.list[at - 1])) plan.groups.push_back({.first = at});
    Group& group = plan.groups.back();
    ++group.count;
    group.order = std::max(group.order, system.order);
    group.right_hand_sides = std::max(group.right_hand_sides, system.right_hand_sides);
    plan.position[system.index] = at;
  }
  return plan;
}

std::vector<LuSystem> one_after_another(std::span<const LuShape> shapes) {
  std::vector<LuSystem> systems;
  systems.reserve(shapes.size());
  LuSystem next;
  for (const LuShape& shape : shapes) {
    next.shape = shape;
    systems.push_back(next);
    next.a_offset = advance(next.a_offset, 1, stride("a", 0, lines_of_a(shape)));
    next.b_offset = advance(next.b_offset, 1, stride("b", 0, lines_of_b(shape)));
  }
  return systems;
}

}  // namespace

Lines lines_of_a(const LuShape& shape) { return checked("lda", shape.order, shape.order, shape.lda); }

Lines lines_of_b(const LuShape& shape) {
  return shape.layout == Layout::row_major ? checked("ldb", shape.order, shape.right_hand_sides, shape.ldb)
                                           : checked("ldb", shape.right_hand_sides, shape.order, shape.ldb);
}

Plan::Member Plan::find(std::size_t system) const {
  if (system >= size)
    throw InvalidArgument{fmt::format("there is no system {} in a batch of {}", system, size)};
  const std::int64_t at = list.empty() ? static_cast<std::int64_t>(system) : position[system];
  const auto group = std::ranges::upper_bound(groups, at, {}, &Group::first) - 1;
  return {static_cast<std::size_t>(group - groups.begin()), at - group->first};
}

}  // namespace isoctx::detail::lu

namespace isoctx {

using detail::lu::Plan;

LuBatch::LuBatch(const LuShape& shape, std::size_t count, const LuStrides& strides)
    : plan_{std::make_shared<const Plan>(detail::lu::plan_uniform(shape, count, strides))} {}

LuBatch::LuBatch(std::span<const LuShape> shapes) : LuBatch{detail::lu::one_after_another(shapes)} {}

LuBatch::LuBatch(std::span<const LuSystem> systems)
    : plan_{std::make_shared<const Plan>(detail::lu::plan_mixed(systems))} {}

std::size_t LuBatch::size() const noexcept { return plan_->size; }
std::size_t LuBatch::a_size() const noexcept { return plan_->a_size; }
std::size_t LuBatch::b_size() const noexcept { return plan_->b_size; }

LuSystem LuBatch::operator[](std::size_t index) const {
  const auto [group, number] = plan_->find(index);
  const auto at = plan_->list.empty() ? plan_->groups[group][number] : plan_->list[plan_->position[index]];
  const auto count = [](auto value) { return static_cast<std::size_t>(value); };
  return {{count(at.order), count(at.right_hand_sides), at.layout, count(at.lda), count(at.ldb)},
          count(at.a_offset),
          count(at.b_offset)};
}

}  // namespace isoctx
