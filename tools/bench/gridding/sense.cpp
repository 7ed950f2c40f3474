#include <fmt/core.h>

#include <algorithm>
#include <isoctx/cublas.hpp>
#include <isoctx/gridding.hpp>
#include <optional>

#include "bench/gridding/rows.hpp"
#include "bench/gridding/vendor_fft.hpp"
#include "bench/gridding/vendor_spmm.hpp"
#include "problems/error.hpp"

namespace isoctx::bench {
namespace {

using problems::GriddingProblem;

constexpr int iterations = 20;
constexpr Effort solver_effort{.min_runs = 3, .max_runs = 5};

/// Applies E^H W E, where E is coil maps, FFT and interpolation, and W is the density weights.
using Normal = std::function<void(const Buffer<Complex>& in, Buffer<Complex>& out)>;

/// Conjugate gradients on all frames as one system, with the same cuBLAS calls for either operator.
class Solver {
 public:
  Solver(Workspace& gpu, const std::vector<Complex>& b) : gpu_{gpu}, b_{gpu.upload(b)} {}

  void solve(const Normal& normal) {
    cublasHandle_t blas = cublas(gpu_);
    const auto size = static_cast<int>(2 * b_.size());
    const auto parts = [](Buffer<Complex>& vector) { return reinterpret_cast<float*>(vector.data()); };
    const auto dot = [&](Buffer<Complex>& u, Buffer<Complex>& v) {
      float result = 0;
      check(cublasSdot(blas, size, parts(u), 1, parts(v), 1, &result));
      return result;
    };
    const auto add = [&](float factor, Buffer<Complex>& u, Buffer<Complex>& to) {
      check(cublasSaxpy(blas, size, &factor, parts(u), 1, parts(to), 1));
    };
    gpu_.zero(x_);
    gpu_.copy(b_, r_);
    gpu_.copy(b_, p_);
    float residual = dot(r_, r_);
    for (int i = 0; i < iterations; ++i) {
      normal(p_, q_);
      const float step = residual / dot(p_, q_);
      add(step, p_, x_);
      add(-step, q_, r_);
      const float before = std::exchange(residual, dot(r_, r_));
      const float kept = residual / before;
      check(cublasSscal(blas, size, &kept, parts(p_), 1));
      add(1, r_, p_);
    }
  }

  [[nodiscard]] Measurement time(const Normal& normal) {
    return time_on_device(gpu_, {.run = [&] { solve(normal); }, .effort = solver_effort});
  }
  [[nodiscard]] std::vector<Complex> solution() { return gpu_.download(x_); }
  /// The operator's product with the right-hand side.
  [[nodiscard]] const Buffer<Complex>& product(const Normal& normal) {
    normal(b_, q_);
    return q_;
  }

 private:
  Workspace& gpu_;
  Buffer<Complex> b_;
  Buffer<Complex> x_ = gpu_.allocate<Complex>(b_.size());
  Buffer<Complex> r_ = gpu_.allocate<Complex>(b_.size());
  Buffer<Complex> p_ = gpu_.allocate<Complex>(b_.size());
  Buffer<Complex> q_ = gpu_.allocate<Complex>(b_.size());
};

/// The operator on vendor calls, with grids as [coil][frame][cell]. Centring, scaling and weights cost it
/// nothing: they are folded into its maps and matrices.
class VendorNormal {
 public:
  VendorNormal(Workspace& gpu, const GriddingProblem& problem, const std::vector<Complex>& maps)
      : gpu_{gpu},
        shape_{problem.shape},
        frames_{problem.frames()},
        forward_matrices_{gpu, problem, folded_values(problem, false), false},
        adjoint_matrices_{gpu, problem, folded_values(problem, true), true},
        fft_{gpu, shape_, frames_, maps, Planes::by_coil},
        samples_{gpu.allocate<Complex>(problem.samples.size())} {
    gpu.zero(grids_);
    gpu.zero(interleaved_);
  }

  /// Picks the fastest products in this order, and names them. Row-major ones need the grids transposed.
  std::string tune(cusparseOrder_t order) {
    transposes_ = order == CUSPARSE_ORDER_ROW;
    Complex* grids = transposes_ ? interleaved_.data() : grids_.data();
    const auto pick = [&](std::optional<Spmm>& product, VendorMatrices& matrices, Complex* from,
                          Complex* to) {
      std::vector<SpmmForm> forms = spmm_forms(matrices.transposed);
      std::erase_if(forms,
                    [&](const SpmmForm& f) { return f.order != order || f.format == SpmmForm::batched_coo; });
      const SpmmForm form = fastest_form(gpu_, matrices, forms, Reuse::stored, from, to);
      product.emplace(gpu_, matrices, form, from, to).preprocess();
      return form.label();
    };
    const std::string forward = pick(forward_, forward_matrices_, grids, samples_.data());
    return forward + "; " + pick(adjoint_, adjoint_matrices_, samples_.data(), grids);
  }

  void operator()(const Buffer<Complex>& in, Buffer<Complex>& out) {
    const std::size_t plane = frames_ * shape_.cells();
    fft_.to_grids(in.data(), grids_.data());
    if (transposes_) transpose(gpu_, grids_.data(), interleaved_.data(), shape_.coils, plane);
    forward_->multiply();
    adjoint_->multiply();
    if (transposes_) transpose(gpu_, interleaved_.data(), grids_.data(), plane, shape_.coils);
    fft_.to_images(grids_.data(), out.data());
  }

 private:
  static std::vector<Complex> folded_values(const GriddingProblem& problem, bool adjoint) {
    std::vector<Complex> values(problem.values.size());
    for (std::size_t frame = 0; frame < problem.frames(); ++frame) {
      const auto weights = problem.frame_weights(frame);
      for (std::size_t k = problem.frame_offsets[frame]; k < problem.frame_offsets[frame + 1]; ++k) {
        const Complex value = centring_phase(problem.shape, problem.columns[k]) * problem.values[k];
        values[k] = adjoint ? weights[problem.rows[k]] * std::conj(value) : value;
      }
    }
    return values;
  }

  Workspace& gpu_;
  GriddingShape shape_;
  std::size_t frames_;
  VendorMatrices forward_matrices_;
  VendorMatrices adjoint_matrices_;
  VendorFft fft_;
  Buffer<Complex> samples_;
  Buffer<Complex> grids_ = gpu_.allocate<Complex>(frames_ * shape_.cells() * shape_.coils);
  Buffer<Complex> interleaved_ = gpu_.allocate<Complex>(grids_.size());
  bool transposes_ = false;
  std::optional<Spmm> forward_;
  std::optional<Spmm> adjoint_;
};

std::vector<Complex> reference_normal(const GriddingProblem& problem, std::size_t frame,
                                      std::span<const Complex> image, std::span<const Complex> maps) {
  const HostCoo matrix = problem.frame(frame).matrix;
  const auto& shape = problem.shape;
  const auto samples =
      problems::reference_forward(shape, matrix, problems::reference_to_grids(shape, image, maps));
  return problems::reference_to_images(
      shape, problems::reference_adjoint(shape, matrix, samples, problem.frame_weights(frame)), maps);
}

}  // namespace

Outcome measure_sense(Workspace& gpu, const problems::GriddingSpec& spec) {
  const auto active = gpu.activate();
  const GriddingProblem problem{spec};
  const std::size_t grid = spec.shape.cells() * spec.shape.coils;
  const std::vector<Complex> host_maps = problems::random_signal(grid, 2);

  const Gridding gridding{spec.shape};
  const StoredMatrices stored{gpu, spec.shape.matrix(), problem.matrices()};
  const auto maps = gpu.upload(host_maps);
  const auto weights = gpu.upload(problem.weights);
  auto samples = gpu.upload(problem.samples);
  auto grids = gpu.allocate<Complex>(spec.frames * grid);
  const auto back = [&](Buffer<Complex>& images) {
    gridding.adjoint(gpu, stored, samples, grids, weights);
    gridding.to_images(gpu, grids, images, maps);
  };
  const Normal ours = [&](const Buffer<Complex>& in, Buffer<Complex>& out) {
    gridding.to_grids(gpu, in, grids, maps);
    gridding.forward(gpu, stored, grids, samples);
    back(out);
  };

  auto images = gpu.allocate<Complex>(spec.frames * spec.shape.cells());
  back(images);
  Solver solver{gpu, gpu.download(images)};
  const std::size_t last = spec.frames - 1;
  const auto expected =
      reference_normal(problem, last, download_frame(gpu, images, last, spec.frames), host_maps);
  const auto is_right = [&](const Normal& normal) {
    return problems::relative_error(download_frame(gpu, solver.product(normal), last, spec.frames),
                                    expected) < problems::gridding_tolerance;
  };
  Outcome outcome{.ours = solver.time(ours), .correct = is_right(ours)};
  const std::vector<Complex> solution = solver.solution();

  VendorNormal vendor{gpu, problem, host_maps};
  for (const auto order : {CUSPARSE_ORDER_ROW, CUSPARSE_ORDER_COL}) {
    const std::string forms = vendor.tune(order);
    const Measurement seconds = solver.time(std::ref(vendor));
    // Rounding differences grow from one iteration to the next.
    outcome.correct = outcome.correct && problems::relative_error(solver.solution(), solution) < 1e-3 &&
                      is_right(std::ref(vendor));
    if (outcome.baseline_label.empty() || seconds.median < outcome.baseline.median) {
      outcome.baseline = seconds;
      outcome.baseline_label = fmt::format("cuFFT, cuBLAS and cusparseSpMM ({})", forms);
    }
  }
  // Each step reads its input and writes its output once: four times the grids, and both stored forms.
  outcome.work.memory_bytes =
      static_cast<double>(iterations * (4 * grids.size_bytes() +
                                        2 * problem.values.size() * (sizeof(SparseIndex) + sizeof(Complex))));
  return outcome;
}

}  // namespace isoctx::bench
