#include <algorithm>
#include <isoctx/cublas.hpp>
#include <isoctx/gridding.hpp>

#include "bench/gridding/rows.hpp"

#include "bench/gridding/vendor_spmm.hpp"
#include "problems/error.hpp"

namespace isoctx::bench {
namespace {

using problems::GriddingProblem;

/// A prime number of random values, repeated, so that frames differ and the host makes few.
Buffer<Complex> random_input(Workspace& gpu, std::size_t size) {
  const auto period = gpu.upload(problems::random_signal(std::min<std::size_t>(size, 1'000'003), 1));
  auto input = gpu.allocate<Complex>(size);
  for (std::size_t first = 0; first < size; first += period.size()) {
    const std::size_t count = std::min(period.size(), size - first);
    gpu.copy(period.span().subspan(0, count), input.span().subspan(first, count));
  }
  return input;
}

/// A copy of `array` that is changed from our layout to the form's, or back.
Buffer<Complex> rearranged(Workspace& gpu, const Buffer<Complex>& array, const VendorMatrices& matrices,
                           const SpmmForm& form, bool back) {
  auto result = gpu.allocate<Complex>(array.size());
  const std::size_t size = array.size() / (form.format == SpmmForm::batched_coo ? matrices.frames : 1);
  const std::size_t width = form.order == CUSPARSE_ORDER_ROW ? 1 : matrices.shape.coils;
  const std::size_t rows = back ? width : size / width;
  for (std::size_t first = 0; first < array.size(); first += size) {
    transpose(gpu, array.data() + first, result.data() + first, rows, size / rows);
  }
  return result;
}

/// Whether two whole arrays agree. Overwrites the second.
bool agree(Workspace& gpu, const Buffer<Complex>& ours, Buffer<Complex> theirs) {
  constexpr cuComplex minus_one{-1, 0};
  const auto size = static_cast<int>(ours.size());
  float norm = 0;
  float difference = 0;
  check(cublasCaxpy(cublas(gpu), size, &minus_one, native(ours.data()), 1, native(theirs.data()), 1));
  check(cublasScnrm2(cublas(gpu), size, native(ours.data()), 1, &norm));
  check(cublasScnrm2(cublas(gpu), size, native(theirs.data()), 1, &difference));
  return difference < problems::gridding_tolerance * norm;
}

bool last_frame_is_right(Workspace& gpu, const GriddingProblem& problem, Direction direction,
                         const Buffer<Complex>& input, const Buffer<Complex>& output) {
  const std::size_t frames = problem.frames();
  const HostCoo matrix = problem.frame(frames - 1).matrix;
  const auto from = download_frame(gpu, input, frames - 1, frames);
  const auto expected = direction == Direction::adjoint
                            ? problems::reference_adjoint(problem.shape, matrix, from)
                            : problems::reference_forward(problem.shape, matrix, from);
  return problems::relative_error(download_frame(gpu, output, frames - 1, frames), expected) <
         problems::gridding_tolerance;
}

/// The conversion and the product, also as a graph where cuSPARSE allows it.
BestForm time_vendor(Workspace& gpu, Spmm& product, const SpmmForm& form, const Effort& effort) {
  const auto run = [&] {
    product.convert();
    product.multiply();
  };
  const Timed timed{.run = run, .effort = effort};
  try {
    // cusparseCsr2cscEx2 lets itself be captured, but its replay faults.
    if (form.format != SpmmForm::transposed_csr) return time_stream_or_graph(gpu, timed);
  } catch (const CudaError& error) {
    if (error.status() != cudaErrorStreamCaptureInvalidated) throw;
    std::ignore = cudaGetLastError();
  }
  return {time_on_device(gpu, timed), "stream"};
}

/// For a frame: its entries and samples, and all of its grid if that is written, or else the cells in use.
double least_bytes(const GriddingProblem& problem, Direction direction) {
  const HostCoo matrix = problem.frame(0).matrix;
  std::vector<char> touched(problem.shape.cells(), direction == Direction::adjoint ? 1 : 0);
  for (const SparseIndex column : matrix.columns) touched[column] = 1;
  const std::size_t lines = problem.shape.samples + std::ranges::count(touched, 1);
  return static_cast<double>(matrix.values.size() * (2 * sizeof(SparseIndex) + sizeof(Complex)) +
                             lines * problem.shape.coils * sizeof(Complex));
}

}  // namespace

Outcome measure_product(Workspace& gpu, const problems::GriddingSpec& spec, Direction direction,
                        const Effort& effort) {
  const auto active = gpu.activate();
  GriddingProblem problem{spec};
  const bool adjoint = direction == Direction::adjoint;
  const std::size_t grids = spec.frames * spec.shape.cells() * spec.shape.coils;
  auto input = random_input(gpu, adjoint ? problem.samples.size() : grids);
  auto output = gpu.allocate<Complex>(adjoint ? grids : problem.samples.size());

  const auto values = gpu.upload(problem.values);
  std::vector<Complex> vendor_values = problem.values;
  if (adjoint) std::ranges::for_each(vendor_values, [](Complex& value) { value = std::conj(value); });
  VendorMatrices matrices{gpu, problem, vendor_values, adjoint};
  const SpmmForm form =
      fastest_form(gpu, matrices, spmm_forms(adjoint), Reuse::once, input.data(), output.data());
  auto vendor_input = rearranged(gpu, input, matrices, form, false);
  auto vendor_output = gpu.allocate<Complex>(output.size());
  Spmm product{gpu, matrices, form, vendor_input.data(), vendor_output.data()};
  const BestForm baseline = time_vendor(gpu, product, form, effort);

  const Gridding gridding{spec.shape};
  IndexCheck indices{gpu};
  const DeviceCoo coo{matrices.rows, matrices.columns, values, problem.frame_offsets, &indices};
  const auto run = [&] {
    adjoint ? gridding.adjoint(gpu, coo, input, output) : gridding.forward(gpu, coo, input, output);
  };

  gpu.zero(output);
  const BestForm ours = time_stream_or_graph(gpu, {.run = run, .effort = effort});
  indices.finish(gpu);

  const double per_frame = 1 / static_cast<double>(spec.frames);
  return {.ours = ours.seconds.scaled(per_frame),
          .baseline = baseline.seconds.scaled(per_frame),
          .correct = last_frame_is_right(gpu, problem, direction, input, output) &&
                     agree(gpu, output, rearranged(gpu, vendor_output, matrices, form, true)),
          .baseline_label = "cusparseSpMM, " + form.label() + ", " + baseline.form,
          .work = {.memory_bytes = least_bytes(problem, direction)}};
}

}  // namespace isoctx::bench
