#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <complex>

#include "bench/draw.hpp"
#include "bench/lu/rows.hpp"
#include "problems/noise.hpp"

namespace isoctx::bench {
namespace {

template <LuScalar T = double>
Row uniform(const char* id, double target, std::size_t order, std::size_t count) {
  return {.id = id, .target = target, .measure = [=](Bench& bench) {
            return lu::in_both_layouts<T>(bench, order, count);
          }};
}

Outcome mixed(Bench& bench) {
  problems::Noise noise{1};
  std::vector<LuShape> shapes(20'000, {.layout = Layout::column_major});
  for (LuShape& shape : shapes) shape.order = 4 + noise.below(125);
  return lu::on_device<double>(bench, LuBatch{shapes}, {});
}

Row blocking(double target, std::size_t order) {
  return {.id = fmt::format("lu.blocking.{}", order),
          .target = target,
          .unit = Unit::per_second,
          .measure = [=](Bench& bench) { return lu::blocking(bench, order); }};
}

Row queued(double target, std::size_t order) {
  return {.id = fmt::format("lu.queued.{}", order),
          .target = target,
          .unit = Unit::per_second,
          .measure = [=](Bench& /*bench*/) { return lu::queued(order); }};
}

struct Type {
  const char* name;
  std::size_t bytes;
  Outcome (*measure)(Bench&, const LuBatch&, const Effort&);
};

template <LuScalar T>
constexpr Type type(const char* name) {
  return {name, sizeof(T), lu::on_device<T>};
}

constexpr std::array types{type<float>("float"), type<double>("double"),
                           type<std::complex<float>>("complex-float"),
                           type<std::complex<double>>("complex-double")};

Row draw(std::mt19937_64& random, std::span<const tools::Matrix> /*matrices*/) {
  // What can be made and checked on the host in the time of a point.
  constexpr std::size_t most_bytes = std::size_t{256} << 20U;
  constexpr std::size_t most_products = std::size_t{1} << 28U;

  const auto log_uniform = [&](std::size_t most) { return draw_size(random, 1, most); };
  const Type& drawn = types.at(random() % types.size());
  const LuShape shape{.order = log_uniform(1024),
                      .right_hand_sides = log_uniform(32),
                      .layout = random() % 2 == 0 ? Layout::row_major : Layout::column_major};
  const std::size_t bytes = shape.order * (shape.order + shape.right_hand_sides) * drawn.bytes;
  const std::size_t products = shape.order * shape.order * shape.right_hand_sides;
  const std::size_t count =
      log_uniform(std::min({std::size_t{1'000'000}, most_bytes / bytes, most_products / products}));
  return {.id = fmt::format("lu.sweep n={} batch={} rhs={} {} {}", shape.order, count, shape.right_hand_sides,
                            drawn.name, shape.layout == Layout::row_major ? "rows" : "columns"),
          .measure = [=](Bench& bench) { return drawn.measure(bench, LuBatch{shape, count}, brief); }};
}

}  // namespace

Suite lu_suite() {
  return {.name = "lu",
          .rows = {uniform("lu.4", 5, 4, 100'000),
                   uniform("lu.8", 5, 8, 100'000),
                   uniform("lu.16", 7, 16, 100'000),
                   uniform("lu.24", 6, 24, 100'000),
                   uniform("lu.32", 7, 32, 100'000),
                   uniform("lu.48", 4, 48, 10'000),
                   uniform("lu.64", 4, 64, 10'000),
                   uniform("lu.96", 4, 96, 10'000),
                   uniform("lu.128", 4, 128, 10'000),
                   uniform("lu.256", 4, 256, 1000),
                   uniform("lu.512", 3.5, 512, 250),
                   uniform("lu.few", 2, 32, 16),
                   uniform<float>("lu.float.32", 4, 32, 100'000),
                   uniform<std::complex<double>>("lu.complex.32", 3, 32, 20'000),
                   {.id = "lu.mixed", .target = 4, .measure = mixed},
                   blocking(3, 32),
                   blocking(2, 128),
                   queued(2, 32),
                   queued(2, 64),
                   queued(2, 128)},
          .draw = draw};
}

}  // namespace isoctx::bench
