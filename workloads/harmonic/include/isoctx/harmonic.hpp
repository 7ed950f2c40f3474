#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <isoctx/sparse.hpp>
#include <isoctx/workspace.hpp>
#include <memory>
#include <span>

namespace isoctx {

struct HarmonicShape {
  std::size_t harmonics = 0;
  std::size_t samples = 0;  ///< Points in time.
};

/// What a call does with the values that its output already has.
enum class Output : std::uint8_t { overwrite, add };

struct HarmonicOptions {
  Output output = Output::overwrite;
  /// The harmonics to compute. y holds all of them regardless, and the others are left as they are.
  std::size_t first = 0;
  std::size_t count = std::dynamic_extent;  ///< By default, all from `first` on.
};

/// y_i = sum over j of m_ij (G_j + w_i C_j) x_j, for harmonics i and samples j, where the real sparse
/// matrices G_j and C_j share one pattern, x_j is real, and m_ij and w_i are any complex numbers.
///
/// Arrays are dense: x[row][sample], y[row][harmonic], g[entry][sample], c[entry][sample],
/// m[harmonic][sample] and w[harmonic], with entries in the pattern's order.
///
/// Calls act in the order of the workspace's stream. Any number of workspaces may apply one operator at once
/// if their contexts share its memory, so it works inside ReadOnly. Work of different workspaces is not
/// ordered: synchronise between a setter on one and an apply on another, and before destroying the operator.
class HarmonicOperator {
 public:
  using Complex = std::complex<double>;

  /// Copies the pattern. Values and coefficients start as zeros.
  HarmonicOperator(Workspace& gpu, const CsrPattern& pattern, const HarmonicShape& shape);
  HarmonicOperator(HarmonicOperator&&) noexcept;
  HarmonicOperator& operator=(HarmonicOperator&&) noexcept;
  ~HarmonicOperator();

  [[nodiscard]] std::size_t rows() const noexcept;
  [[nodiscard]] std::size_t entries() const noexcept;
  [[nodiscard]] const HarmonicShape& shape() const noexcept;

  /// The setters copy their arguments. Host memory may be changed as soon as they return.
  void set_values(Workspace& gpu, std::span<const double> g, std::span<const double> c);
  void set_values(Workspace& gpu, DeviceSpan<const double> g, DeviceSpan<const double> c);
  void set_coefficients(Workspace& gpu, std::span<const Complex> m, std::span<const Complex> w);
  void set_coefficients(Workspace& gpu, DeviceSpan<const Complex> m, DeviceSpan<const Complex> w);

  /// Queues the product, which is the same bit for bit whenever the call is repeated.
  void apply(Workspace& gpu, DeviceSpan<const double> x, DeviceSpan<Complex> y,
             const HarmonicOptions& options = {}) const;
  /// Returns with the result. Fastest if x and y are PinnedBuffers.
  void apply(Workspace& gpu, std::span<const double> x, std::span<Complex> y,
             const HarmonicOptions& options = {}) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace isoctx
