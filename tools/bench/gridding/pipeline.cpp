#include <algorithm>
#include <cmath>
#include <future>
#include <isoctx/cufft.hpp>
#include <isoctx/gridding_pipeline.hpp>
#include <isoctx/runtime.hpp>

#include "bench/each_model.hpp"
#include "bench/gridding/rows.hpp"
#include "bench/gridding/vendor_fft.hpp"
#include "bench/gridding/vendor_spmm.hpp"
#include "problems/error.hpp"

namespace isoctx::bench {
namespace {

using problems::GriddingProblem;

constexpr std::size_t threads = 4;
constexpr Effort upload_effort{.min_runs = 3, .max_runs = 20};

/// Calls `work(thread, frame)` for every frame, from `threads` threads.
void deal_frames(std::size_t frames, const std::function<void(std::size_t, std::size_t)>& work) {
  std::vector<std::future<void>> shares;
  shares.reserve(threads);
  for (std::size_t thread = 0; thread < threads; ++thread) {
    shares.push_back(std::async(std::launch::async, [&, thread] {
      for (std::size_t frame = thread; frame < frames; frame += threads) work(thread, frame);
    }));
  }
  for (auto& share : shares) share.get();
}

/// Frames from the start, the middle and the end, and from every thread.
bool images_are_right(const GriddingProblem& problem,
                      const std::function<std::vector<Complex>(std::size_t)>& image) {
  const std::size_t last = problem.frames() - 1;
  return std::ranges::all_of(
      std::array{std::size_t{0}, std::size_t{1}, last / 2 - 1, last}, [&](std::size_t index) {
        const GriddingFrame frame = problem.frame(index);
        const auto grid = problems::reference_adjoint(problem.shape, frame.matrix, frame.samples);
        return problems::relative_error(image(index), problems::reference_to_images(problem.shape, grid)) <
               problems::gridding_tolerance;
      });
}

/// Fills in our side of a row.
Outcome run_pipeline(Workspace& gpu, const GriddingProblem& problem, std::span<const GriddingFrame> frames) {
  const std::size_t size = problem.shape.cells() * problem.shape.coils;
  const double per_frame = 1 / static_cast<double>(frames.size());
  bool correct = true;
  const auto time = [&](Workspace& on) {
    auto images = on.allocate<Complex>(frames.size() * size);
    on.zero(images);
    on.synchronize();
    GriddingPipeline pipeline{
        on.domain(), Gridding{problem.shape}, {.max_entries = frames[0].matrix.values.size()}};
    const auto run = [&] {
      deal_frames(frames.size(), [&](std::size_t /*thread*/, std::size_t frame) {
        pipeline.submit(frames[frame], images.span().subspan(frame * size, size));
      });
      pipeline.finish();
    };
    const Measurement seconds = time_on_host({.run = run, .effort = {.min_runs = 9}});
    correct &= images_are_right(
        problem, [&](std::size_t frame) { return download_frame(on, images, frame, frames.size()); });
    return seconds.scaled(per_frame);
  };
  Outcome outcome{.ours = time(gpu)};
  outcome.note = time_under_other_models(gpu, time);
  outcome.correct = correct;
  const auto& [rows, columns, values, offsets] = frames[0].matrix;
  outcome.work.link_bytes = static_cast<double>(rows.size_bytes() + columns.size_bytes() +
                                                values.size_bytes() + frames[0].samples.size_bytes());
  return outcome;
}

/// Memory that lives for one frame, as in the usual recipe.
class FrameMemory {
 public:
  explicit FrameMemory(CUstream stream) : stream_{stream} {}

  template <class T>
  T* allocate(std::size_t count) {
    void* block = nullptr;
    check(cudaMalloc(&block, count * sizeof(T)), "cudaMalloc");
    return static_cast<T*>(blocks_.emplace_back(block).get());
  }

  template <class T>
  T* upload(std::span<const T> host) {
    T* copy = allocate<T>(host.size());
    check(cudaMemcpyAsync(copy, host.data(), host.size_bytes(), cudaMemcpyHostToDevice, stream_));
    return copy;
  }

 private:
  CUstream stream_;
  std::vector<UniqueHandle<void*, cudaFree>> blocks_;
};

/// From samples[coil][sample] to image[coil][y][x], by the transpose of the frame's matrix and a plain FFT.
void usual_recipe(Workspace& gpu, const GriddingShape& shape, const GriddingFrame& frame, Complex* image) {
  const auto active = gpu.activate();
  const auto rows = static_cast<int>(shape.samples);
  const auto cells = static_cast<int>(shape.cells());
  const auto coils = static_cast<int>(shape.coils);
  const auto entries = static_cast<int>(frame.matrix.values.size());
  FrameMemory memory{gpu.stream().get()};
  auto* row_offsets = memory.allocate<int>(rows + 1);
  auto* cell_offsets = memory.allocate<int>(cells + 1);
  auto* transposed_rows = memory.allocate<int>(entries);
  auto* transposed_values = memory.allocate<Complex>(entries);
  const auto* columns = memory.upload(frame.matrix.columns);
  const auto* values = memory.upload(frame.matrix.values);
  check(cusparseXcoo2csr(cusparse(gpu), memory.upload(frame.matrix.rows), entries, rows, row_offsets, base));

  const auto with_scratch = [&](const auto& call, auto measure, auto work) {
    std::size_t bytes = 0;
    check(call(measure, &bytes));
    check(call(work, memory.allocate<std::byte>(bytes)));
  };
  const auto transposition = [&](auto function, auto last) {
    return function(cusparse(gpu), rows, cells, entries, values, row_offsets, columns, transposed_values,
                    cell_offsets, transposed_rows, CUDA_C_32F, CUSPARSE_ACTION_NUMERIC, base,
                    CUSPARSE_CSR2CSC_ALG1, last);
  };
  with_scratch(transposition, cusparseCsr2cscEx2_bufferSize, cusparseCsr2cscEx2);

  const auto a =
      describe<SparseMatrix>(cusparseCreateCsr, cells, rows, entries, cell_offsets, transposed_rows,
                             transposed_values, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, base, CUDA_C_32F);
  const auto dense = [&](int height, Complex* data) {
    return describe<DenseMatrix>(cusparseCreateDnMat, height, coils, height, data, CUDA_C_32F,
                                 CUSPARSE_ORDER_COL);
  };
  const auto b = dense(rows, memory.upload(frame.samples));
  const auto c = dense(cells, image);
  const auto product = [&](auto function, auto last) {
    return function(cusparse(gpu), CUSPARSE_OPERATION_NON_TRANSPOSE, CUSPARSE_OPERATION_NON_TRANSPOSE, &one,
                    a.get(), b.get(), &zero, c.get(), CUDA_C_32F, CUSPARSE_SPMM_ALG_DEFAULT, last);
  };
  with_scratch(product, cusparseSpMM_bufferSize, cusparseSpMM);
  check(cufftExecC2C(cufft(gpu, planar_fft(shape, 1)), native(image), native(image), CUFFT_INVERSE));
  gpu.synchronize();
}

/// The same frames as the recipe wants them: conjugated, with centring phases, and coil by coil.
GriddingProblem for_recipe(const GriddingProblem& problem) {
  GriddingProblem changed = problem;
  const auto& [height, width, samples, coils] = problem.shape;
  for (std::size_t k = 0; k < changed.values.size(); ++k) {
    changed.values[k] = std::conj(centring_phase(problem.shape, problem.columns[k]) * problem.values[k]);
  }
  for (std::size_t i = 0; i < changed.samples.size(); ++i) {
    const std::size_t within = i % (samples * coils);
    changed.samples[i] = problem.samples[i - within + within % samples * coils + within / samples];
  }
  return changed;
}

std::vector<Complex> from_recipe(const GriddingShape& shape, const std::vector<Complex>& planar) {
  const float scale = 1 / std::sqrt(static_cast<float>(shape.cells()));
  std::vector<Complex> image(planar.size());
  for (std::size_t i = 0; i < image.size(); ++i) {
    const std::size_t cell = i / shape.coils;
    image[i] =
        scale * std::conj(centring_phase(shape, cell)) * planar[i % shape.coils * shape.cells() + cell];
  }
  return image;
}

std::vector<GriddingFrame> frames_of(const GriddingProblem& problem) {
  std::vector<GriddingFrame> frames(problem.frames());
  for (std::size_t i = 0; i < frames.size(); ++i) frames[i] = problem.frame(i);
  return frames;
}

}  // namespace

Outcome measure_pipeline(Workspace& gpu, const problems::GriddingSpec& spec) {
  const GriddingProblem problem{spec};
  Outcome outcome = run_pipeline(gpu, problem, frames_of(problem));

  const GriddingProblem changed = for_recipe(problem);
  const std::size_t size = spec.shape.cells() * spec.shape.coils;
  auto images = gpu.allocate<Complex>(spec.frames * size);
  gpu.synchronize();
  std::vector<Workspace> workers;
  while (workers.size() < threads) workers.emplace_back(gpu.domain());
  const auto run = [&] {
    deal_frames(spec.frames, [&](std::size_t thread, std::size_t frame) {
      usual_recipe(workers[thread], spec.shape, changed.frame(frame), images.data() + frame * size);
    });
  };
  outcome.baseline =
      time_on_host({.run = run, .effort = upload_effort}).scaled(1 / static_cast<double>(spec.frames));
  outcome.baseline_label = "the usual recipe, untuned: cudaMalloc to cudaFree in each frame, 4 threads";
  outcome.correct = outcome.correct && images_are_right(problem, [&](std::size_t frame) {
                      return from_recipe(spec.shape, download_frame(gpu, images, frame, spec.frames));
                    });
  return outcome;
}

Outcome measure_link(Workspace& gpu, const problems::GriddingSpec& spec) {
  const GriddingProblem problem{spec};
  const std::size_t entry_bytes = 2 * sizeof(SparseIndex) + sizeof(Complex);
  auto pinned = gpu.allocate_pinned<std::byte>(problem.values.size() * entry_bytes +
                                               std::span{problem.samples}.size_bytes());
  const auto pin = [next = pinned.data()]<class T>(std::span<const T>& array) mutable {
    auto* copy = reinterpret_cast<T*>(std::exchange(next, next + array.size_bytes()));
    array = {copy, std::ranges::copy(array, copy).out};
  };
  std::vector<GriddingFrame> frames = frames_of(problem);
  for (auto place = pin; GriddingFrame & frame : frames) {
    place(frame.matrix.rows);
    place(frame.matrix.columns);
    place(frame.matrix.values);
    place(frame.samples);
  }
  Outcome outcome = run_pipeline(gpu, problem, frames);

  auto copy = gpu.allocate<std::byte>(pinned.size());
  outcome.baseline =
      time_on_device(gpu, {.run = [&] { gpu.upload_async(pinned, copy); }, .effort = upload_effort})
          .scaled(1 / static_cast<double>(spec.frames));
  outcome.baseline_label = "one pinned upload of all frames";
  return outcome;
}

}  // namespace isoctx::bench
