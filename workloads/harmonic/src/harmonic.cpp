#include <algorithm>
#include <isoctx/detail/pointer_facts.hpp>
#include <isoctx/detail/timeline.hpp>
#include <isoctx/error.hpp>
#include <isoctx/harmonic.hpp>
#include <vector>

#include "arguments.hpp"
#include "gemm.hpp"
#include "harmonic_kernels.hpp"
#include "native.hpp"
#include "row_plan.hpp"
#include "side_stream.hpp"

namespace isoctx {
namespace {

using Complex = HarmonicOperator::Complex;
using detail::Band;
using detail::native;

/// Pinned vectors cross the link in bands, so that y comes down while x goes up.
constexpr std::size_t band_bytes = std::size_t{3} << 20U;  // Of both, at least.
constexpr std::size_t max_bands = 32;

constexpr std::size_t max_extent = 1'000'000;

/// Beyond these, cuBLAS mixes the products faster than the fused kernel, even through device memory.
constexpr std::size_t max_fused_samples = 512;
constexpr std::size_t max_fused_coefficients = 6000;

template <class T>
Buffer<T> zeros(const Workspace& gpu, std::size_t count) {
  auto buffer = gpu.allocate<T>(count);
  gpu.zero(buffer);
  return buffer;
}

template <class T>
void require_source(const Workspace& /*gpu*/, std::span<const T> from, const Buffer<T>& to,
                    std::string_view what) {
  detail::require_size(from.size(), to.size(), what);
}

template <class T>
void require_source(const Workspace& gpu, DeviceSpan<const T> from, const Buffer<T>& to,
                    std::string_view what) {
  detail::require_size(from.size(), to.size(), what);
  gpu.require(from, what);
}

template <class T>
void assign(Workspace& gpu, std::span<const T> from, Buffer<T>& to) {
  gpu.upload(from, to.span());
}

template <class T>
void assign(Workspace& gpu, DeviceSpan<const T> from, Buffer<T>& to) {
  gpu.copy(from, to.span());
}

}  // namespace

struct HarmonicOperator::State {
  State(Workspace& gpu, const CsrPattern& pattern, const HarmonicShape& sizes)
      : shape{sizes}, owner{gpu.domain()->origin()} {
    detail::require_at_most(shape.samples, max_extent, "the number of samples");
    detail::require_at_most(shape.harmonics, max_extent, "the number of harmonics");
    const detail::RowPlan plan{pattern, shape.samples};
    rows = gpu.upload(plan.rows);
    pieces = gpu.upload(plan.pieces);
    columns = gpu.upload(pattern.columns);
    g = zeros<double>(gpu, columns.size() * shape.samples);
    c = zeros<double>(gpu, g.size());
    m = zeros<Complex>(gpu, shape.harmonics * shape.samples);
    w = zeros<Complex>(gpu, shape.harmonics);
    if (shape.samples > max_fused_samples || m.size() > max_fused_coefficients) {
      mixing_matrix = zeros<double2>(gpu, 2 * m.size());
    }
    // The pieces of long rows are summed all at once, so they need all of x.
    const std::size_t bytes = x_size() * sizeof(double) + y_size() * sizeof(Complex);
    bands = detail::cut_into_bands(pattern, pieces.empty() ? std::min(bytes / band_bytes, max_bands) : 0);
  }

  [[nodiscard]] std::size_t x_size() const { return rows.size() * shape.samples; }
  [[nodiscard]] std::size_t y_size() const { return rows.size() * shape.harmonics; }

  void require_usable(const Workspace& gpu) const { gpu.domain()->require(owner, "the harmonic operator"); }

  void set_values(Workspace& gpu, auto new_g, auto new_c) {
    require_usable(gpu);
    require_source(gpu, new_g, g, "g");
    require_source(gpu, new_c, c, "c");
    assign(gpu, new_g, g);
    assign(gpu, new_c, c);
  }

  void set_coefficients(Workspace& gpu, auto new_m, auto new_w) {
    require_usable(gpu);
    require_source(gpu, new_m, m, "m");
    require_source(gpu, new_w, w, "w");
    assign(gpu, new_m, m);
    assign(gpu, new_w, w);
    if (mixing_matrix.empty()) return;
    const auto active = gpu.activate();
    detail::write_mixing_matrix(detail::queue_of(gpu), {native(m.data()), m.size()},
                                {native(w.data()), w.size()}, mixing_matrix.data());
  }

  /// The options of a valid call, with their count spelled out.
  [[nodiscard]] HarmonicOptions checked(const Workspace& gpu, std::size_t x, std::size_t y,
                                        HarmonicOptions options) const {
    require_usable(gpu);
    detail::require_size(x, x_size(), "x");
    detail::require_size(y, y_size(), "y");
    detail::require_at_most(options.first, shape.harmonics, "the first harmonic");
    if (options.count == std::dynamic_extent) options.count = shape.harmonics - options.first;
    detail::require_at_most(options.count, shape.harmonics - options.first, "the count of harmonics");
    return options;
  }

  void compute(Workspace& gpu, const double* x, Complex* y, const HarmonicOptions& options,
               std::size_t first_row, std::size_t end_row) const {
    if (options.count == 0 || first_row == end_row) return;
    const detail::Queue queue = detail::queue_of(gpu);
    auto piece_sums = gpu.allocate<double2>(pieces.size() * shape.samples);
    const detail::SparseProducts products{
        .rows = rows.data(),
        .pieces = pieces.data(),
        .columns = columns.data(),
        .g = g.data(),
        .c = c.data(),
        .x = x,
        .piece_sums = piece_sums.data(),
        .samples = static_cast<std::uint32_t>(shape.samples),
        .streamed = g.size_bytes() + c.size_bytes() > gpu.device().l2_bytes / 2};
    const detail::Mixing mixing{.m = native(m.data()) + options.first * shape.samples,
                                .w = native(w.data()) + options.first,
                                .y = native(y) + options.first,
                                .harmonics = static_cast<std::uint32_t>(options.count),
                                .y_stride = static_cast<std::uint32_t>(shape.harmonics),
                                .first_row = static_cast<std::uint32_t>(first_row),
                                .end_row = static_cast<std::uint32_t>(end_row),
                                .add = options.output == Output::add};
    if (!piece_sums.empty()) detail::sum_pieces(queue, products, static_cast<std::uint32_t>(pieces.size()));
    if (mixing_matrix.empty()) return detail::mix_rows(queue, products, mixing);
    detail::mix_rows_by_gemm(gpu, products, mixing, mixing_matrix.data() + options.first);
  }

  /// Starts on each band as soon as the part of x that it reads has arrived.
  void stream_bands(Workspace& gpu, std::span<const double> x, std::span<Complex> y, Buffer<double>& device_x,
                    Buffer<Complex>& device_y, const HarmonicOptions& options) const {
    const auto& side = gpu.handle<detail::SideStream>();
    side.catch_up();
    std::size_t sent = 0;
    for (const Band& band : bands) {
      const std::size_t needed = band.x_rows * shape.samples;
      side.upload(x.subspan(sent, needed - sent), device_x.data() + sent);
      sent = needed;
      compute(gpu, device_x.data(), device_y.data(), options, band.first_row, band.end_row);
      const std::size_t first = band.first_row * shape.harmonics;
      const std::size_t count = band.end_row * shape.harmonics - first;
      gpu.download_async(device_y.span().subspan(first, count), y.subspan(first, count));
    }
    gpu.synchronize();
  }

  HarmonicShape shape;
  Origin owner;
  Buffer<detail::Stretch> rows;
  Buffer<detail::Stretch> pieces;
  Buffer<SparseIndex> columns;
  Buffer<double> g;
  Buffer<double> c;
  Buffer<Complex> m;
  Buffer<Complex> w;
  Buffer<double2> mixing_matrix;  ///< Empty if the fused kernel serves.
  std::vector<Band> bands;
};

HarmonicOperator::HarmonicOperator(Workspace& gpu, const CsrPattern& pattern, const HarmonicShape& shape)
    : state_{std::make_unique<State>(gpu, pattern, shape)} {}
HarmonicOperator::HarmonicOperator(HarmonicOperator&&) noexcept = default;
HarmonicOperator& HarmonicOperator::operator=(HarmonicOperator&&) noexcept = default;
HarmonicOperator::~HarmonicOperator() = default;

std::size_t HarmonicOperator::rows() const noexcept { return state_->rows.size(); }
std::size_t HarmonicOperator::entries() const noexcept { return state_->columns.size(); }
const HarmonicShape& HarmonicOperator::shape() const noexcept { return state_->shape; }

void HarmonicOperator::set_values(Workspace& gpu, std::span<const double> g, std::span<const double> c) {
  state_->set_values(gpu, g, c);
}

void HarmonicOperator::set_values(Workspace& gpu, DeviceSpan<const double> g, DeviceSpan<const double> c) {
  state_->set_values(gpu, g, c);
}

void HarmonicOperator::set_coefficients(Workspace& gpu, std::span<const Complex> m,
                                        std::span<const Complex> w) {
  state_->set_coefficients(gpu, m, w);
}

void HarmonicOperator::set_coefficients(Workspace& gpu, DeviceSpan<const Complex> m,
                                        DeviceSpan<const Complex> w) {
  state_->set_coefficients(gpu, m, w);
}

void HarmonicOperator::apply(Workspace& gpu, DeviceSpan<const double> x, DeviceSpan<Complex> y,
                             const HarmonicOptions& options) const {
  const detail::TimelineRange range{"isoctx harmonic operator"};
  const auto active = gpu.activate();
  const HarmonicOptions wanted = state_->checked(gpu, x.size(), y.size(), options);
  detail::require_array(gpu, x, x.size(), "x");
  detail::require_array(gpu, y, y.size(), "y");
  detail::require_apart(x.bytes(), y.bytes());
  state_->compute(gpu, x.data(), y.data(), wanted, 0, rows());
}

void HarmonicOperator::apply(Workspace& gpu, std::span<const double> x, std::span<Complex> y,
                             const HarmonicOptions& options) const {
  const detail::TimelineRange range{"isoctx harmonic operator on host vectors"};
  const auto active = gpu.activate();
  const HarmonicOptions wanted = state_->checked(gpu, x.size(), y.size(), options);
  auto device_x = gpu.allocate<double>(x.size());
  auto device_y = gpu.allocate<Complex>(y.size());
  const bool in_part = wanted.count < shape().harmonics;
  // Another thread may be computing the other harmonics, so those of y are neither read nor written.
  const auto copy_wanted = [&](std::span<const Complex> from, std::span<Complex> to) {
    for (std::size_t start = wanted.first; wanted.count != 0 && start < y.size();
         start += shape().harmonics) {
      std::copy_n(&from[start], wanted.count, &to[start]);
    }
  };
  std::vector<Complex> all(in_part ? y.size() : 0);
  if (in_part) detail::require_host_memory(as_bytes(y));
  if (wanted.output == Output::add) {
    if (in_part) copy_wanted(y, all);
    gpu.upload(in_part ? std::span{all} : y, device_y.span());
  } else if (in_part) {
    gpu.zero(device_y);
  }
  if (!in_part && state_->bands.size() > 1 && detail::is_pinned(as_bytes(x)) &&
      detail::is_pinned(as_bytes(y))) {
    return state_->stream_bands(gpu, x, y, device_x, device_y, wanted);
  }
  gpu.upload(x, device_x.span());
  state_->compute(gpu, device_x.data(), device_y.data(), wanted, 0, rows());
  if (!in_part) return gpu.download(device_y, y);
  gpu.download(device_y, all);
  copy_wanted(all, y);
}

}  // namespace isoctx
