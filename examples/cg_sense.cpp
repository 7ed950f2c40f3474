// CG-SENSE: reconstructs a phantom from too few radial spokes and several coils, by conjugate gradients on
// E^H W E x = E^H W y. Only scalars leave the device while it iterates. Usage: cg_sense [PICTURE.pgm]

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <isoctx/context.hpp>
#include <isoctx/cublas.hpp>
#include <isoctx/gridding.hpp>
#include <numbers>
#include <vector>

namespace {

using Complex = isoctx::Gridding::Complex;
using Vector = isoctx::Buffer<Complex>;
constexpr float pi = std::numbers::pi_v<float>;
constexpr int side = 128;
constexpr int spokes = 64;
constexpr int readout = 256;
constexpr isoctx::GriddingShape shape{
    .height = side, .width = side, .samples = std::size_t{spokes} * readout, .coils = 8};

/// What a scanner knows, and the object that it does not.
struct Scan {
  Scan() {
    for (int pixel = 0; pixel < side * side; ++pixel) {
      const auto [y, x] = std::div(pixel, side);
      const Complex at =
          Complex(static_cast<float>(x), static_cast<float>(y)) * (2.0F / side) - Complex{1, 1};
      const auto ellipse = [&](Complex centre, float a, float b) {
        const float distance = std::hypot((at - centre).real() / a, (at - centre).imag() / b);
        return std::clamp(0.5F + 20 * std::min(a, b) * (1 - distance), 0.0F, 1.0F);
      };
      phantom.emplace_back(ellipse(0, 0.7F, 0.88F) - 0.6F * ellipse(0, 0.6F, 0.78F) -
                           0.3F * ellipse(0.25F, 0.12F, 0.3F) - 0.3F * ellipse(-0.25F, 0.15F, 0.4F) +
                           0.4F * ellipse({0, -0.5F}, 0.15F, 0.12F));
      for (std::size_t coil = 0; coil < shape.coils; ++coil) {
        const Complex from_coil = at - std::polar(1.2F, 2 * pi * static_cast<float>(coil) / shape.coils);
        maps.push_back(std::polar(1 / (0.5F + std::norm(from_coil)), std::abs(from_coil)));
      }
    }
    for (int sample = 0; sample < spokes * readout; ++sample) {
      const auto [spoke, step] = std::div(sample, readout);
      const float radius = (side - 4) * (static_cast<float>(step) / readout - 0.5F);
      const Complex k = radius * std::polar(1.0F, pi * static_cast<float>(spoke) / spokes);
      weights.push_back(std::abs(radius) + 0.25F);
      for (int corner = 0; corner < 4; ++corner) {  // Bilinear interpolation.
        const int x = static_cast<int>(std::floor(k.real())) + corner % 2;
        const int y = static_cast<int>(std::floor(k.imag())) + corner / 2;
        rows.push_back(sample);
        columns.push_back((y + side / 2) * side + x + side / 2);
        values.emplace_back((1 - std::abs(static_cast<float>(x) - k.real())) *
                            (1 - std::abs(static_cast<float>(y) - k.imag())));
      }
    }
  }

  std::vector<Complex> phantom, maps, values;
  std::vector<int> rows, columns;
  std::vector<float> weights;
};

/// Solves normal(x) = r from x = 0, and leaves the residual in r.
Vector conjugate_gradients(isoctx::Workspace& gpu, const auto& normal, Vector& r, int iterations) {
  cublasHandle_t blas = isoctx::cublas(gpu);
  const auto size = static_cast<int>(2 * r.size());
  const auto parts = [](Vector& v) { return reinterpret_cast<float*>(v.data()); };
  const auto dot = [&](Vector& u, Vector& v) {
    float result = 0;
    isoctx::check(cublasSdot(blas, size, parts(u), 1, parts(v), 1, &result));
    return result;
  };
  const auto add = [&](float a, Vector& u, Vector& to) {
    isoctx::check(cublasSaxpy(blas, size, &a, parts(u), 1, parts(to), 1));
  };

  auto x = gpu.allocate<Complex>(r.size());
  auto p = gpu.allocate<Complex>(r.size());
  auto q = gpu.allocate<Complex>(r.size());
  gpu.zero(x);
  gpu.copy(r, p);
  for (float residual = dot(r, r); iterations-- > 0;) {
    normal(p, q);
    const float step = residual / dot(p, q);
    add(step, p, x);
    add(-step, q, r);
    const float before = std::exchange(residual, dot(r, r));
    gpu.copy(r, q);
    add(residual / before, p, q);
    std::swap(p, q);
  }
  return x;
}

}  // namespace

int main(int argc, char** argv) try {
  isoctx::Workspace gpu{isoctx::Context{{.settings = {.launches = isoctx::Launches::isoctx_only}}}};
  const auto active = gpu.activate();  // For cuBLAS.
  const Scan scan;
  const isoctx::Gridding gridding{shape};
  const isoctx::StoredMatrices matrix{gpu, shape.matrix(),
                                      isoctx::HostCoo{scan.rows, scan.columns, scan.values}};
  const auto maps = gpu.upload(scan.maps);
  const auto weights = gpu.upload(scan.weights);
  auto grids = gpu.allocate<Complex>(shape.cells() * shape.coils);
  auto samples = gpu.allocate<Complex>(shape.samples * shape.coils);
  const auto normal = [&](const Vector& image, Vector& result) {
    gridding.to_grids(gpu, image, grids, maps);
    gridding.forward(gpu, matrix, grids, samples);
    gridding.adjoint(gpu, matrix, samples, grids, weights);
    gridding.to_images(gpu, grids, result, maps);
  };

  auto right_side = gpu.allocate<Complex>(shape.cells());
  normal(gpu.upload(scan.phantom), right_side);  // Simulates y = E phantom, and takes it back to E^H W y.
  const std::vector<Complex> image = gpu.download(conjugate_gradients(gpu, normal, right_side, 40));

  const char* path = argc > 1 ? argv[1] : "cg_sense.pgm";
  std::ofstream picture{path, std::ios::binary};
  picture << "P5 " << side << ' ' << side << " 255\n";
  float error = 0;
  float norm = 0;
  for (std::size_t pixel = 0; pixel < image.size(); ++pixel) {
    picture << static_cast<unsigned char>(255 * std::min(1.0F, std::abs(image[pixel])));
    error += std::norm(image[pixel] - scan.phantom[pixel]);
    norm += std::norm(scan.phantom[pixel]);
  }
  error = std::sqrt(error / norm);
  std::printf("the image is within %.1f%% of the phantom; %s %s\n", 100 * error,
              picture.flush() ? "saved as" : "could not write", path);
  return error < 0.05 && picture ? 0 : 1;
} catch (const isoctx::Unavailable& error) {
  std::puts(error.what());
  return 77;
}
