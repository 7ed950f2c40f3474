#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <isoctx/detail/clean_up.hpp>
#include <isoctx/detail/eager_lock.hpp>
#include <isoctx/detail/immortal.hpp>
#include <isoctx/detail/lu_staging.hpp>
#include <isoctx/detail/pointer_facts.hpp>
#include <mutex>

#include "arguments.hpp"
#include "dispatch.hpp"
#include "native.hpp"
#include "pinned_arena.hpp"

namespace isoctx::detail::lu {

/// Memory for one batch at a time, which only grows. Allocating for each would double a small batch's calls.
struct Scratch {
  void reserve(const Workspace& gpu, std::size_t device_bytes, std::size_t pinned_bytes) {
    if (device.size() < device_bytes) device = gpu.allocate<std::byte>(std::bit_ceil(device_bytes));
    if (pinned.size() < pinned_bytes) pinned = gpu.allocate_pinned<std::byte>(std::bit_ceil(pinned_bytes));
  }

  Buffer<std::byte> device;
  PinnedBuffer<std::byte> pinned;
};

namespace {

/// Results up to this size are written to the host by the solving kernel; more, by a copy after it.
constexpr std::size_t most_direct_bytes = 16 << 10;

/// A batch up to this size, of systems up to that, is solved where it is staged, which saves a launch.
constexpr std::size_t most_unmoved_bytes = 256 << 10;
constexpr std::size_t most_unmoved_matrix_bytes = 8 << 10;

/// Threads would queue in the driver if they asked about every system, so each remembers a few stretches of
/// host memory. Device memory is mapped in whole stretches.
void require_on_host(std::span<const std::byte> array) {
  constexpr std::uintptr_t stretch_bytes = 2 << 20;
  thread_local std::array<std::uintptr_t, 64> known{};
  const std::uintptr_t stretch = reinterpret_cast<std::uintptr_t>(array.data()) / stretch_bytes + 1;
  if (array.empty() || known[stretch % known.size()] == stretch) return;
  require_host_memory(array);
  known[stretch % known.size()] = stretch;
}

/// What a matrix takes without its gaps, up to a boundary that a Piece may start at.
template <class T>
std::size_t packed_bytes(const Lines& lines) {
  return round_up(lines.elements() * sizeof(T), Piece::alignment);
}

template <class T>
void copy_lines(const Lines& lines, const T* from, std::size_t from_pitch, T* to, std::size_t to_pitch) {
  if (from_pitch == to_pitch) {  // One side has no gaps, so neither has.
    std::copy_n(from, lines.elements(), to);
    return;
  }
  for (std::size_t i = 0; i < lines.count; ++i)
    std::copy_n(from + i * from_pitch, lines.length, to + i * to_pitch);
}

/// Where the systems of a batch go. The device has every A, every B, and the results: every X and status.
/// Pinned memory has the results too, and then the pieces that bring A and B over. Both end with the list of
/// a mixed batch.
template <class T>
struct Packing {
  explicit Packing(std::span<const Staged<T>> staged) {
    systems.reserve(staged.size());
    for (const Staged<T>& system : staged) {
      const LuShape& shape = system.shape;
      systems.push_back(
          {{shape.order, shape.right_hand_sides, shape.layout}, a_bytes / sizeof(T), b_bytes / sizeof(T)});
      const std::size_t a = packed_bytes<T>(lines_of_a(shape));
      const std::size_t b = packed_bytes<T>(lines_of_b(shape));
      largest_a_bytes = std::max(largest_a_bytes, a);
      a_bytes += a;
      b_bytes += b;
      pieces += ceil_div(a, Piece::max_bytes) + ceil_div(b, Piece::max_bytes);
    }
    result_bytes = round_up(b_bytes + staged.size() * sizeof(LuStatus), sizeof(Piece));
  }

  [[nodiscard]] LuBatch batch() const {
    const LuShape& shape = systems.front().shape;
    if (std::ranges::count(systems, shape, &LuSystem::shape) < std::ssize(systems)) return LuBatch{systems};
    return {
        shape, systems.size(), {a_bytes / sizeof(T) / systems.size(), b_bytes / sizeof(T) / systems.size()}};
  }

  std::vector<LuSystem> systems;
  std::size_t largest_a_bytes = 0;
  std::size_t a_bytes = 0;
  std::size_t b_bytes = 0;
  std::size_t result_bytes = 0;
  std::size_t pieces = 0;
};

/// Queues the copying of every A to `a`, and of every B to `b`.
template <class T>
void bring_over(const Workspace& gpu, std::span<const Staged<T>> staged, std::span<Piece> pieces,
                std::byte* a, std::byte* b) {
  auto piece = pieces.begin();
  for (const Staged<T>& system : staged) {
    const std::byte* from = system.values.get();
    const auto cut = [&](std::byte*& to, std::size_t bytes) {
      for (std::size_t part = 0; bytes > 0; bytes -= part, from += part, to += part) {
        part = std::min(bytes, Piece::max_bytes);
        *piece++ = {from, to, part};
      }
    };
    cut(a, packed_bytes<T>(lines_of_a(system.shape)));
    cut(b, packed_bytes<T>(lines_of_b(system.shape)));
  }
  gather(queue_of(gpu), pieces);
}

/// Where queued work will leave its results, in pinned memory.
template <class T>
struct Results {
  const T* x;  ///< Each at its system's b_offset.
  const LuStatus* status;
};

/// Queues a solve in the staged memory itself, and gives the systems their offsets in that.
template <class T>
Results<T> solve_unmoved(Workspace& gpu, std::span<const Staged<T>> staged, std::span<LuSystem> systems,
                         Scratch& scratch) {
  const auto address = [](const Staged<T>& system) {
    return reinterpret_cast<std::uintptr_t>(system.values.get());
  };
  const Staged<T>& lowest = *std::ranges::min_element(staged, {}, [&](const Staged<T>& system) {
    return std::pair{system.values == nullptr, address(system)};
  });
  for (std::size_t i = 0; i < staged.size(); ++i) {
    const std::size_t offset = staged[i].values ? address(staged[i]) - address(lowest) : 0;
    systems[i].a_offset = offset / sizeof(T);
    systems[i].b_offset = (offset + packed_bytes<T>(lines_of_a(staged[i].shape))) / sizeof(T);
  }
  const LuBatch batch{systems};
  scratch.reserve(gpu, 0, staged.size() * (sizeof(Placement) + sizeof(LuStatus)));
  auto* list = reinterpret_cast<Placement*>(scratch.pinned.data());
  auto* status = reinterpret_cast<LuStatus*>(std::ranges::copy(batch.plan().list, list).out);
  T* values = reinterpret_cast<T*>(lowest.values.get());
  Dispatch<T>::solve(gpu, batch.plan(), {.a = values, .b = values, .x = values, .status = status}, list);
  return {values, status};
}

/// Queues a solve in device memory.
template <class T>
Results<T> solve_moved(Workspace& gpu, std::span<const Staged<T>> staged, const Packing<T>& packing,
                       Scratch& scratch) {
  const std::size_t input_bytes = packing.a_bytes + packing.b_bytes;
  const std::size_t device_bytes = input_bytes + packing.result_bytes;
  const std::size_t pinned_bytes = packing.result_bytes + packing.pieces * sizeof(Piece);
  const LuBatch batch = packing.batch();
  const auto list = std::as_bytes(std::span{batch.plan().list});
  scratch.reserve(gpu, device_bytes + list.size(), pinned_bytes + list.size());
  const auto host_list = std::span{scratch.pinned}.subspan(pinned_bytes, list.size());
  const auto device_list = scratch.device.span().subspan(device_bytes, list.size());
  std::ranges::copy(list, host_list.begin());
  gpu.upload_async(host_list, device_list);

  std::byte* a = scratch.device.data();
  std::byte* b = a + packing.a_bytes;
  const auto on_host = std::span{scratch.pinned}.first(packing.result_bytes);
  const auto on_device = scratch.device.span().subspan(input_bytes, packing.result_bytes);
  const bool direct = packing.result_bytes <= most_direct_bytes;
  std::byte* results = direct ? on_host.data() : on_device.data();

  bring_over(gpu, staged, {reinterpret_cast<Piece*>(on_host.data() + on_host.size()), packing.pieces}, a, b);
  Dispatch<T>::solve(gpu, batch.plan(),
                     {.a = reinterpret_cast<T*>(a),
                      .b = reinterpret_cast<T*>(b),
                      .x = reinterpret_cast<T*>(results),
                      .status = reinterpret_cast<LuStatus*>(results + packing.b_bytes)},
                     list.empty() ? nullptr : reinterpret_cast<const Placement*>(device_list.data()));
  if (!direct) gpu.download_async(on_device, on_host);
  return {reinterpret_cast<T*>(on_host.data()),
          reinterpret_cast<LuStatus*>(on_host.data() + packing.b_bytes)};
}

template <class T>
std::vector<LuStatus> solve_staged(Workspace& gpu, std::span<const Staged<T>> staged, Scratch& scratch) {
  Packing<T> packing{staged};
  const bool unmoved = packing.a_bytes + packing.b_bytes <= most_unmoved_bytes &&
                       packing.largest_a_bytes <= most_unmoved_matrix_bytes;
  const auto [x, status] = unmoved ? solve_unmoved(gpu, staged, std::span{packing.systems}, scratch)
                                   : solve_moved(gpu, staged, packing, scratch);
  gpu.stream().synchronize();

  for (std::size_t i = 0; i < staged.size(); ++i) {
    const Lines lines = lines_of_b(staged[i].shape);
    copy_lines(lines, x + packing.systems[i].b_offset, lines.length, staged[i].x, lines.pitch);
  }
  return {status, status + staged.size()};
}

}  // namespace

template <LuScalar T>
struct Staging<T>::State {
  PinnedArena arena;
  std::mutex mutex;
  std::vector<Scratch> idle;
};

template <LuScalar T>
Staging<T>::Staging(std::size_t budget_bytes) : state_{new State{PinnedArena{budget_bytes}}} {}

template <LuScalar T>
Staging<T>::~Staging() {
  abandon_if_forked(state_);
}

template <LuScalar T>
Staged<T> Staging<T>::stage(const Context& context, const LuShape& shape, std::span<const T> a,
                            std::span<const T> b, std::span<T> x, const std::function<bool()>& help) {
  std::ignore = driver();  // Throws in the child of a fork, where nobody would make room.
  const Lines a_lines = lines_of_a(shape);
  const Lines b_lines = lines_of_b(shape);
  require_at_least(a.size(), a_lines.extent(), "a");
  require_at_least(b.size(), b_lines.extent(), "b");
  require_at_least(x.size(), b_lines.extent(), "x");
  std::ranges::for_each(std::array{as_bytes(a), as_bytes(b), as_bytes(x)}, require_on_host);
  const std::size_t a_bytes = packed_bytes<T>(a_lines);
  auto values = state_->arena.claim(context, a_bytes + packed_bytes<T>(b_lines), help);
  copy_lines(a_lines, a.data(), a_lines.pitch, reinterpret_cast<T*>(values.get()), a_lines.length);
  copy_lines(b_lines, b.data(), b_lines.pitch, reinterpret_cast<T*>(values.get() + a_bytes), b_lines.length);
  return {shape, std::move(values), x.data()};
}

template <LuScalar T>
std::vector<LuStatus> Staging<T>::serve(Workspace& gpu, std::span<const Staged<T>> systems) {
  Scratch scratch;
  if (const auto lock = lock_eagerly(state_->mutex); !state_->idle.empty()) {
    scratch = std::move(state_->idle.back());
    state_->idle.pop_back();
  }
  std::vector<LuStatus> status;
  try {
    status = solve_staged(gpu, systems, scratch);
  } catch (...) {
    // The scratch is freed in the order of the stream that made it, which may be another.
    clean_up("wait for a failed batch", [&] { gpu.synchronize(); });
    throw;
  }
  const auto lock = lock_eagerly(state_->mutex);
  state_->idle.push_back(std::move(scratch));
  return status;
}

LuShape infer_shape(std::size_t a_size, std::size_t b_size) {
  const auto order = static_cast<std::size_t>(std::llround(std::sqrt(a_size)));
  if (order * order != a_size) {
    throw InvalidArgument{fmt::format("a has {} elements, which make no square matrix", a_size)};
  }
  if (order == 0 ? b_size != 0 : b_size == 0 || b_size % order != 0) {
    throw InvalidArgument{fmt::format("b has {} elements, which make no matrix of {} rows", b_size, order)};
  }
  return {.order = order, .right_hand_sides = order == 0 ? 0 : b_size / order};
}

#define ISOCTX_INSTANTIATE(T) template class Staging<T>;
ISOCTX_FOR_EACH_LU_SCALAR(ISOCTX_INSTANTIATE)
#undef ISOCTX_INSTANTIATE

}  // namespace isoctx::detail::lu
