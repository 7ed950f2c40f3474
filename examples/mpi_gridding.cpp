// Past one machine: each MPI rank takes a GPU of its own machine, and grids a share of the frames. Rank 0
// gathers the images, and checks them against those that it gets alone. Run it as `mpirun -n 2 mpi_gridding`.

#include <mpi.h>

#include <algorithm>
#include <cstdio>
#include <isoctx/context.hpp>
#include <isoctx/gridding_pipeline.hpp>
#include <random>
#include <span>
#include <vector>

namespace {

using Complex = isoctx::Gridding::Complex;
constexpr isoctx::GriddingShape shape{.height = 64, .width = 64, .samples = 3000, .coils = 4};
constexpr int frames = 25;
constexpr int frame_size = shape.height * shape.width * shape.coils;

/// Stands in for reading a frame: random samples, each of which falls on one random cell.
std::size_t read_frame(int frame, const isoctx::FrameBuffers& out) {
  std::mt19937 random(frame);
  std::uniform_real_distribution<float> value{-1, 1};
  std::ranges::generate(out.samples, [&] { return Complex{value(random), value(random)}; });
  for (std::size_t sample = 0; sample < shape.samples; ++sample) {
    out.rows[sample] = static_cast<int>(sample);
    out.columns[sample] = static_cast<int>(random() % shape.cells());
    out.values[sample] = value(random);
  }
  return shape.samples;
}

std::vector<Complex> grid(const isoctx::Context& context, int first, int end) {
  std::vector<Complex> images(std::size_t{frame_size} * (end - first));
  isoctx::GriddingPipeline pipeline{context, isoctx::Gridding{shape}, {.max_entries = shape.samples}};
  for (int frame = first; frame < end; ++frame) {
    pipeline.submit([frame](const isoctx::FrameBuffers& out) { return read_frame(frame, out); },
                    std::span{images}.subspan(std::size_t{frame_size} * (frame - first), frame_size));
  }
  pipeline.finish();
  return images;
}

/// This process's rank among those of its machine.
int local_rank() {
  MPI_Comm machine = MPI_COMM_NULL;
  int rank = 0;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  MPI_Comm_rank(machine, &rank);
  MPI_Comm_free(&machine);
  return rank;
}

bool run() {
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int turn = local_rank();
  const isoctx::Context context{
      {.device = turn % isoctx::device_count(), .settings = {.launches = isoctx::Launches::isoctx_only}}};

  const auto first_of = [ranks](int owner) { return frames * owner / ranks; };
  const auto mine = grid(context, first_of(rank), first_of(rank + 1));

  std::vector<int> sizes;
  std::vector<int> starts;
  for (int owner = 0; owner < ranks; ++owner) {
    starts.push_back(first_of(owner) * frame_size);
    sizes.push_back(first_of(owner + 1) * frame_size - starts.back());
  }
  std::vector<Complex> all(rank == 0 ? frames * frame_size : 0);
  MPI_Gatherv(mine.data(), sizes[rank], MPI_C_FLOAT_COMPLEX, all.data(), sizes.data(), starts.data(),
              MPI_C_FLOAT_COMPLEX, 0, MPI_COMM_WORLD);
  if (rank != 0) return true;

  // Samples that fall on one cell are summed in any order, so the last bits may differ.
  const bool same = std::ranges::equal(all, grid(context, 0, frames),
                                       [](Complex a, Complex b) { return std::abs(a - b) < 1e-5F; });
  std::printf("%d frames on %d ranks %s those of one process\n", frames, ranks,
              same ? "match" : "differ from");
  return same;
}

}  // namespace

int main(int argc, char** argv) try {
  MPI_Init(&argc, &argv);
  const bool right = run();
  MPI_Finalize();
  return right ? 0 : 1;
} catch (const isoctx::Unavailable& error) {
  std::puts(error.what());
  MPI_Abort(MPI_COMM_WORLD, 77);
}
