#pragma once

// The names that the manual's fragments use without declaring them.

#include <complex>
#include <isoctx/batch_solver.hpp>
#include <isoctx/gridding_pipeline.hpp>
#include <isoctx/harmonic.hpp>
#include <isoctx/lu.hpp>
#include <vector>

extern isoctx::Context context;
extern isoctx::Workspace gpu;

namespace gridding_page {
using Complex = std::complex<float>;
extern isoctx::Gridding gridding;
extern std::vector<isoctx::SparseIndex> rows, columns;
extern std::vector<Complex> values, samples, grids, image, maps;
extern std::vector<float> weights;
extern std::vector<std::vector<Complex>> images;
extern std::vector<std::size_t> frame_offsets;
extern isoctx::Buffer<isoctx::SparseIndex> device_rows, device_columns;
extern isoctx::Buffer<Complex> device_values, device_grids, device_samples;
extern int frames;
std::size_t build_frame(int frame, const isoctx::FrameBuffers& to);
}  // namespace gridding_page

namespace harmonic_page {
extern std::vector<isoctx::SparseIndex> row_offsets, columns;
extern std::vector<double> g, c, x;
extern std::vector<std::complex<double>> m, w, y;
}  // namespace harmonic_page

namespace lu_page {
extern isoctx::LuBatch batch;
extern isoctx::Buffer<double> a, b, x;
extern isoctx::Buffer<isoctx::LuStatus> status;
extern std::vector<double> host_a, host_b, host_x;
extern std::vector<std::vector<double>> matrices, sides, solutions;
extern std::vector<isoctx::Future<isoctx::LuStatus>> done;
extern int count;
}  // namespace lu_page
