#include <rapidcheck.h>

#include <complex>
#include <cstdlib>
#include <vector>

#include "problems/error.hpp"
#include "problems/gridding.hpp"
#include "problems/harmonic.hpp"
#include "problems/noise.hpp"
#include "support/gpu_test.hpp"

namespace isoctx {
namespace {

using SparseProperty = test::GpuTest;

/// RC_PARAMS can set another seed.
void holds_for_all(const std::function<void()>& property) {
  setenv("RC_PARAMS", "seed=1 max_success=60", 0);
  EXPECT_TRUE(rc::check([&] { property(); }));
}

std::size_t between(std::size_t least, std::size_t most) { return *rc::gen::inRange(least, most + 1); }

/// u + factor * v.
template <class T, class Factor>
std::vector<T> combination(std::vector<T> u, Factor factor, const std::vector<T>& v) {
  for (std::size_t i = 0; i < u.size(); ++i) u[i] += factor * v[i];
  return u;
}

/// A drawn operator from images to samples, in a drawn form.
class Encoding {
 public:
  using Vector = std::vector<Gridding::Complex>;

  explicit Encoding(Workspace& gpu) : gpu_{gpu} {}

  [[nodiscard]] Vector draw_images() const { return draw(problem_.frames() * problem_.shape.cells()); }
  [[nodiscard]] Vector draw_samples() const { return draw(problem_.samples.size()); }

  Vector there(const Vector& images) {
    Vector samples(problem_.samples.size());
    gridding_.to_grids(gpu_, images, grids_, maps_);
    gridding_.forward(gpu_, matrices_, grids_, samples);
    return samples;
  }

  Vector back(const Vector& samples) {
    Vector images(problem_.frames() * problem_.shape.cells());
    gridding_.adjoint(gpu_, matrices_, samples, grids_);
    gridding_.to_images(gpu_, grids_, images, maps_);
    return images;
  }

 private:
  static Vector draw(std::size_t size) { return problems::random_signal(size, between(0, 1'000'000)); }

  Workspace& gpu_;
  problems::GriddingProblem problem_{
      {.shape = {between(1, 70), between(1, 70), between(1, 600), between(1, 33)},
       .frames = between(1, 4),
       .kernel_width = between(1, 8),
       .trajectory = static_cast<problems::Trajectory>(between(0, 2)),
       .shuffled = *rc::gen::arbitrary<bool>(),
       .seed = between(0, 1'000'000)}};
  Gridding gridding_{problem_.shape};
  StoredMatrices stored_{gpu_, problem_.shape.matrix(), problem_.matrices()};
  GriddingMatrices matrices_ = *rc::gen::arbitrary<bool>() ? GriddingMatrices{stored_} : problem_.matrices();
  Vector maps_ = draw(problem_.shape.cells() * problem_.shape.coils);
  Vector grids_ = Vector(problem_.frames() * maps_.size());
};

std::complex<double> inner_product(const Encoding::Vector& u, const Encoding::Vector& v) {
  std::complex<double> sum;
  for (std::size_t i = 0; i < u.size(); ++i) sum += std::conj(u[i]) * v[i];
  return sum;
}

TEST_F(SparseProperty, GriddingsWayBackIsTheAdjointOfItsWayThere) {
  holds_for_all([this] {
    Encoding encoding{gpu()};
    const auto images = encoding.draw_images();
    const auto there = encoding.there(images);
    const auto samples =
        combination(there, 1.0F, encoding.draw_samples());  // So that the product is not near 0.
    const double scale = std::sqrt(std::abs(inner_product(there, there) * inner_product(samples, samples)));
    const double gap =
        std::abs(inner_product(there, samples) - inner_product(images, encoding.back(samples)));
    RC_ASSERT(gap <= problems::gridding_tolerance * scale);
  });
}

TEST_F(SparseProperty, GriddingIsLinearBothWays) {
  holds_for_all([this] {
    Encoding encoding{gpu()};
    const auto error = [&](auto way, const auto& u, const auto& v) {
      constexpr Gridding::Complex factor{0.5F, -2};
      return problems::relative_error((encoding.*way)(combination(u, factor, v)),
                                      combination((encoding.*way)(u), factor, (encoding.*way)(v)));
    };
    RC_ASSERT(error(&Encoding::there, encoding.draw_images(), encoding.draw_images()) <
              problems::gridding_tolerance);
    RC_ASSERT(error(&Encoding::back, encoding.draw_samples(), encoding.draw_samples()) <
              problems::gridding_tolerance);
  });
}

TEST_F(SparseProperty, TheHarmonicOperatorIsLinearAndMayBeAppliedInParts) {
  holds_for_all([this] {
    const problems::HarmonicProblem problem{{.rows = between(1, 150),
                                             .shape = {between(1, 100), between(1, 200)},
                                             .entries_per_row = between(1, 70),
                                             .seed = between(0, 1'000'000)}};
    const HarmonicOperator op = problem.make_operator(gpu());
    const auto other = problems::Noise{between(0, 1'000'000)}.vector<double>(problem.x.size());
    const std::size_t cut = between(0, problem.shape.harmonics);
    std::vector<HarmonicOperator::Complex> whole(problem.rows() * problem.shape.harmonics);
    auto in_parts = whole;
    op.apply(gpu(), combination(problem.x, 1.0, other), whole);
    op.apply(gpu(), problem.x, in_parts);
    op.apply(gpu(), other, in_parts, {.output = Output::add, .count = cut});
    op.apply(gpu(), other, in_parts, {.output = Output::add, .first = cut});
    RC_ASSERT(problems::relative_error(in_parts, whole) < problems::harmonic_tolerance);
  });
}

}  // namespace
}  // namespace isoctx
