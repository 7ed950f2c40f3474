#pragma once

// How a system is dealt to lanes, and how they fetch it.

#include <cstdint>

#include "warp.cuh"

namespace isoctx::detail::lu {

struct Tiling {
  int order;      ///< The largest that it serves.
  int lanes;      ///< In a team.
  int columns;    ///< In a strip.
  int registers;  ///< The most for a thread.
  int run = 1;    ///< A lane's rows lie side by side in runs of this many.

  [[nodiscard]] constexpr int rows() const { return ceil_div(order, lanes); }
  [[nodiscard]] constexpr int strips(int largest) const { return largest / columns + 1; }
  [[nodiscard]] constexpr bool relayed() const { return strips(order) > 1; }
  /// The columns of a strip that can be the matrix's.
  [[nodiscard]] constexpr int steps() const { return relayed() ? columns : order; }
  [[nodiscard]] constexpr int warps(int largest) const { return relayed() ? strips(largest) : 2; }
  /// The systems of a block.
  [[nodiscard]] constexpr int teams() const { return (relayed() ? 1 : warps(order)) * warp_size / lanes; }
};

/// One lane's part of a strip: a few rows of a few columns.
template <class T, Tiling Tile>
struct Patch {
  static constexpr int lanes = Tile.lanes;
  static constexpr int rows = Tile.rows();
  static constexpr int columns = Tile.columns;
  static constexpr int packed = Packet<T>::size;

  T at[rows][columns];

  static __device__ int team() { return threadIdx.x / lanes % Tile.teams(); }
  static __device__ int lane() { return threadIdx.x % lanes; }

  /// The row that a lane has in a slot, and the reverse.
  static __device__ int row(int slot, int owner = lane()) {
    return (slot / Tile.run * lanes + owner) * Tile.run + slot % Tile.run;
  }
  static __device__ int slot_of(unsigned row) { return row / (Tile.run * lanes) * Tile.run + row % Tile.run; }

  /// Fetches the columns from `first` on, with zeros past the order. It may use `room` to turn the matrix.
  template <class Room>
  __device__ __forceinline__ void load(Strided<const T> matrix, int order, int first, Room& room) {
    constexpr bool turns = !Tile.relayed() && lanes >= 8 && lanes * Room::pitch <= Room::size;
    const auto in_packets = [&](int size, int along, int across) {
      return along == 1 && (across | order) % size == 0 &&
             reinterpret_cast<std::uintptr_t>(matrix.data) % (size * sizeof(T)) == 0;
    };
    const bool by_rows = in_packets(packed, matrix.column_stride, matrix.row_stride);
    if (turns && __all_sync(all_lanes, by_rows || order == Placement::absent)) {
      if constexpr (turns) load_and_turn<Room::pitch>(matrix, order, room.row(0));
    } else if (!turns && packed > 1 && by_rows) {
      load_blocks<1, packed>(matrix, order, first);
    } else if (Tile.run > 1 && in_packets(Tile.run, matrix.row_stride, matrix.column_stride)) {
      load_blocks<Tile.run, 1>(matrix, order, first);
    } else {
      load_blocks<1, 1>(matrix, order, first);
    }
#pragma unroll
    for (int r = 0; r < rows && !Tile.relayed(); ++r) at[r][columns - 1] = T{};
  }

  /// Copies a row to shared memory by packets, from the one that holds column `from`.
  __device__ __forceinline__ void put(int slot, bool wanted, T* to, int from) const {
    each_packet(
        from, [&]<class P>(int k, P) { store_if(wanted, reinterpret_cast<P&>(to[k]), packet<P>(slot, k)); });
  }

  /// The same for the first row or the second, as `wanted` says: two stores take longer than choosing.
  __device__ __forceinline__ void put_either(const bool (&wanted)[2], T* to, int from) const {
    each_packet(from, [&]<class P>(int k, P) {
      using Words = Packet<unsigned, sizeof(P) / sizeof(unsigned)>;
      auto words = std::bit_cast<Words>(packet<P>(0, k));
      const auto second = std::bit_cast<Words>(packet<P>(1, k));
      // After a selection, unlike a permutation, the compiler copies each word once more.
#pragma unroll
      for (int i = 0; i < Words::size; ++i)
        words.at[i] = __byte_perm(words.at[i], second.at[i], wanted[1] ? 0x7654 : 0x3210);
      if (wanted[0] || wanted[1]) reinterpret_cast<Words&>(to[k]) = words;
    });
  }

  /// Copies a row from shared memory likewise.
  static __device__ __forceinline__ void get(T (&row)[columns], const T* source, int from) {
    each_packet(from, [&]<class P>(int k, P packet) {
      packet = reinterpret_cast<const P&>(source[k]);
#pragma unroll
      for (int i = 0; i < P::size; ++i) row[k + i] = packet.at[i];
    });
  }

 private:
  static_assert(Tile.steps() % packed == 0 && columns - Tile.steps() <= 1);

  template <class P>
  __device__ __forceinline__ P packet(int slot, int first) const {
    P elements;
#pragma unroll
    for (int i = 0; i < P::size; ++i) elements.at[i] = at[slot][first + i];
    return elements;
  }

  static __device__ __forceinline__ void each_packet(int from, auto visit) {
#pragma unroll
    for (int k = 0; k < Tile.steps(); k += packed) {
      if (k + packed > from) visit(k, Packet<T>{});
    }
    if (!Tile.relayed()) visit(columns - 1, Packet<T, 1>{});
  }

  /// Each load fetches Height x Width elements. A row past the order repeats the first.
  template <int Height, int Width>
  __device__ __forceinline__ void load_blocks(Strided<const T> matrix, int order, int first) {
#pragma unroll
    for (int r = 0; r < rows; r += Height) {
      const T* element = &matrix(row(r) < order ? row(r) : 0, first);
#pragma unroll
      for (int k = 0; k < Tile.steps(); k += Width, element += Width > 1 ? Width : matrix.column_stride) {
        Packet<T, Height * Width> block{};
        if (k < order - first) block = *reinterpret_cast<const decltype(block)*>(element);
#pragma unroll
        for (int i = 0; i < block.size; ++i) at[r + i % Height][k + i % Width] = block.at[i];
      }
    }
  }

  /// Reads along the rows, which touches far fewer cache lines, and deals them out through shared memory.
  template <int Pitch>
  __device__ __forceinline__ void load_and_turn(Strided<const T> matrix, int order, T* room) {
    constexpr unsigned across = Tile.order / packed;
    const auto owner = [](int i) -> int { return (i * lanes + lane()) / across; };
    const auto column = [](int i) -> int { return (i * lanes + lane()) % across * packed; };
    Packet<T> packets[rows][across]{};
#pragma unroll
    for (int r = 0; r < rows; ++r) {
#pragma unroll
      for (int i = 0; i < across; ++i) {
        const int source = row(r, owner(i));
        const T* start = matrix.data + std::int64_t{source} * matrix.row_stride + column(i);
        if (source < order && column(i) < order) packets[r][i] = *reinterpret_cast<const Packet<T>*>(start);
      }
    }
#pragma unroll
    for (int r = 0; r < rows; ++r) {
#pragma unroll
      for (int i = 0; i < across; ++i) {
        reinterpret_cast<Packet<T>&>(room[owner(i) * Pitch + column(i)]) = packets[r][i];
      }
      __syncwarp();
      get(at[r], room + lane() * Pitch, 0);
      __syncwarp();
    }
  }
};

/// Starts to bring `count` members into the L2 cache, if they lie densely one after another.
template <class T>
__device__ void prefetch([[maybe_unused]] const Group& group, [[maybe_unused]] const T* a,
                         [[maybe_unused]] std::int64_t first, [[maybe_unused]] int count) {
#if __CUDA_ARCH__ >= 900
  if (group.list != nullptr || group.a_stride > 2 * group.order * group.order || first + count >= group.count)
    return;
  const auto start = reinterpret_cast<std::uintptr_t>(a + (group.first + first) * group.a_stride);
  const auto bytes = static_cast<unsigned>(group.a_stride * count * sizeof(T));
  if (bytes >= 16)
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(start / 16 * 16), "r"(bytes / 16 * 16));
#endif
}

}  // namespace isoctx::detail::lu
