// SpMM on tensor cores. A warp takes one segment of a window, for one tile of columns.
//
// It computes Cᵀ = Bᵀ Aᵀ, so that the window is the mma instruction's dimension of size eight. The
// sixteen rows of B that a block names are copied to shared memory two blocks ahead, and read from
// there transposed. Warps share nothing, and never wait for each other.
//
// A block's zeros would carry an infinity or NaN of B to rows that have no term there. Some sum is
// then always non-finite, so the warp checks once, at the end. If the check fails, the warp sums
// again with B's non-finite numbers as zeros, and `recompute_non_finite` redoes the results
// that really depend on them.
#include <cmath>
#include <cstdint>
#include <limits>

#include "cuda/kernels/fragments.cuh"
#include "cuda/kernels/overflow.cuh"
#include "cuda/kernels/rows.cuh"

namespace mezzo::cuda::kernels {
namespace {

constexpr int stages = 3;
constexpr int pack_numbers = pack_size(2);

/// Replaces each non-finite 16-bit number in a register with zero.
template <class T>
__device__ std::uint32_t finite_or_zero(std::uint32_t pair) {
  constexpr std::uint32_t low = std::numeric_limits<T>::infinity().bits();
  constexpr std::uint32_t high = low << 16;
  return pair & (((pair & low) == low ? 0 : 0xffffU) | ((pair & high) == high ? 0 : 0xffff0000U));
}

struct row_sums {
  pack<float, pack_numbers> sums;
  unsigned non_finite_operands;  ///< The mask of sums that have a non-finite operand.
};

/// Recomputes, term by term, the sums of one row that have a non-finite operand.
template <class T>
__device__ __noinline__ row_sums recompute_non_finite(const tensor_gather_arguments& with,
                                                      const segment& own, int row, int first,
                                                      pack<float, pack_numbers> sums) {
  pack<float, pack_numbers> in_turn{};
  unsigned non_finite_operands = 0;
  const std::uint16_t* value = with.values + own.first_terms[row];
  for (sparse::index i = 0; i < own.blocks; ++i) {
    const column_block& block = with.a.blocks[own.first_block + i];
    for (int column = 0; column < block_columns; ++column) {
      if ((block.masks[row] >> column) % 2 == 0) continue;
      const auto a = widen<float>(T::from_bits(*value++));
      const std::byte* b = with.b + (std::uint64_t{block.columns[column]} * with.b_row_step);
      const auto numbers =
          stored_pack<T, pack_numbers>::at(b + (first * sizeof(T))).template widened<float>();
      non_finite_operands |= std::isfinite(a) ? not_finite(numbers) : ~0U;
#pragma unroll
      for (int j = 0; j < pack_numbers; ++j) in_turn[j] = std::fma(a, numbers[j], in_turn[j]);
    }
  }
#pragma unroll
  for (int j = 0; j < pack_numbers; ++j) {
    sums[j] = (non_finite_operands >> j) % 2 == 1 ? in_turn[j] : sums[j];
  }
  return {sums, non_finite_operands};
}

/// One warp's shared memory. At the end, the sums pass through it to be transposed.
template <int Columns>
union warp_memory {
  static constexpr int row_packs = Columns / pack_numbers;
  static constexpr int block_packs = block_columns * row_packs;

  std::array<std::array<stored_pack<f16, pack_numbers>, block_packs>, stages> b;
  /// The padding puts a fragment's four rows in different banks.
  std::array<std::array<float, Columns + 4>, window_rows> sums;

  /// A row's packs are swizzled, so that the same pack of eight rows covers all the banks.
  __device__ auto& pack_of_b(int stage, int row, int number) {
    const int place = (row * row_packs) + number;
    return b[stage][place ^ (place / 8 % row_packs)];
  }
};

/// One lane's share of a segment.
template <class T, int Columns>
class tensor_gatherer {
 public:
  __device__ tensor_gatherer(const tensor_gather_arguments& with, const segment& own,
                             warp_memory<Columns>& shared)
      : with_(with),
        own_(own),
        shared_(shared),
        blocks_(with.a.blocks + own.first_block),
        count_(static_cast<int>(own.blocks)),
        lane_(lane_in_warp()),
        first_((static_cast<int>(blockIdx.y) * Columns) + (lane_ % row_packs * pack_numbers)) {}

  /// Returns whether every sum of the warp is finite. `masks_non_finite` reads B's non-finite
  /// numbers as zeros.
  __device__ bool sum(bool masks_non_finite) {
    sums_ = {};
    std::array<column_list, stages> columns;
#pragma unroll
    for (int i = 0; i < stages; ++i) columns[i] = columns_of(i);
    const unsigned first_mask = mask_of(0);
    unsigned mask = mask_of(1);
#pragma unroll
    for (int i = 0; i < stages - 1; ++i) start_copies(i, i, columns[i]);
    sparse::index term = own_.first_terms[lane_ / 4];
    value_list values = take_values(first_mask, term);
    // Software pipeline: each load is issued at least one iteration before it is used.
    for (int block = 0, stage = 0; block < count_; ++block) {
      if (!ptx::is_turing()) ptx::cp_async_wait_group<stages - 2>();
      __syncwarp();  // Every lane now has this block, and has finished reading the previous one.
      start_copies(block + stages - 1, stage > 0 ? stage - 1 : stages - 1, columns.back());
      columns.back() = columns_of(block + stages);
      const right_fragment a{values[0] | (values[1] << 16), values[2] | (values[3] << 16)};
      values = take_values(mask, term);
      mask = mask_of(block + 2);
      multiply(stage, a, masks_non_finite);
      stage = stage + 1 < stages ? stage + 1 : 0;
    }
    __syncwarp();
    float zeros = 0;  // Becomes NaN if any sum is not finite.
#pragma unroll
    for (int i = 0; i < 4 * steps; ++i) zeros = std::fma(sums_[i / 4][i % 4], 0.0F, zeros);
    return __any_sync(whole_warp, std::isnan(zeros)) == 0;
  }

  __device__ void write(bool all_finite) const {
#pragma unroll
    for (int i = 0; i < 4 * steps; ++i) {
      shared_.sums[(2 * (lane_ % 4)) + (i % 2)][(8 * (i / 2)) + (lane_ / 4)] = sums_[i / 4][i % 4];
    }
    __syncwarp();
    if (first_ >= with_.out.numbers) return;
    const auto rows = static_cast<int>(own_.rows);
#pragma unroll 1
    for (int row = lane_ / row_packs; row < rows; row += rows_at_once) {
      row_sums result{};
#pragma unroll
      for (int i = 0; i < pack_numbers; ++i) {
        result.sums[i] = shared_.sums[row][(lane_ % row_packs * pack_numbers) + i];
      }
      if (!all_finite) result = recompute_non_finite<T>(with_, own_, row, first_, result.sums);
      write_pack(row, result);
    }
  }

 private:
  static constexpr int steps = Columns / 16;
  /// A lane handles one pack of a row, both when it copies B and when it writes C.
  static constexpr int row_packs = warp_memory<Columns>::row_packs;
  static constexpr int rows_at_once = warp_size / row_packs;
  static constexpr int copies = block_columns / rows_at_once;

  using column_list = stored_pack<sparse::index, copies>;
  using value_list = std::array<std::uint32_t, 4>;

  /// The rows of B of which this lane copies a pack.
  [[nodiscard]] __device__ column_list columns_of(int block) const {
    if (block >= count_) return {};
    const int first = lane_ / row_packs * copies;
    return column_list::at(reinterpret_cast<const std::byte*>(&blocks_[block].columns[first]));
  }

  /// The block's mask for the row of A whose fragment this lane holds.
  [[nodiscard]] __device__ unsigned mask_of(int block) const {
    return block < count_ ? blocks_[block].masks[lane_ / 4] : 0;
  }

  /// Loads this lane's four values of a block, and advances `term` past the block.
  __device__ value_list take_values(unsigned mask, sparse::index& term) const {
    value_list values{};
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int column = (2 * (lane_ % 4)) + (i % 2) + (8 * (i / 2));
      if ((mask >> column) % 2 == 1) values[i] = with_.values[term + terms_before(mask, column)];
    }
    term += __popc(mask);
    return values;
  }

  /// Padding, and columns past the last, become zeros. Past the last block, this commits an empty
  /// cp.async group.
  __device__ void start_copies(int block, int stage, const column_list& columns) const {
#pragma unroll
    for (int i = 0; i < copies; ++i) {
      if (block >= count_) continue;
      auto& to = shared_.pack_of_b(stage, (lane_ / row_packs * copies) + i, lane_ % row_packs);
      const bool exists = columns.words[i] != column_block::padding && first_ < with_.out.numbers;
      const std::uint64_t offset =
          (std::uint64_t{columns.words[i]} * with_.b_row_step) + (first_ * sizeof(T));
      if (ptx::is_turing()) {
        using stored = stored_pack<f16, pack_numbers>;
        to = exists ? stored::at(with_.b + offset) : stored{};
      } else {
        ptx::cp_async(&to, with_.b + (exists ? offset : 0), exists ? access_bytes : 0);
      }
    }
    if (!ptx::is_turing()) ptx::cp_async_commit_group();
  }

  __device__ void multiply(int stage, const right_fragment& a, bool masks_non_finite) {
    // The four matrices are two neighbouring packs of B's first eight rows, and then of its last.
    const int row = (lane_ % 8) + (lane_ / 16 * 8);
    std::array<left_fragment, steps> b;
#pragma unroll
    for (int i = 0; i < steps; ++i) {
      b[i] = ptx::ldmatrix_x4_trans(&shared_.pack_of_b(stage, row, (2 * i) + (lane_ / 8 % 2)));
    }
    if (masks_non_finite) {
#pragma unroll
      for (int i = 0; i < 4 * steps; ++i) b[i / 4][i % 4] = finite_or_zero<T>(b[i / 4][i % 4]);
    }
#pragma unroll
    for (int i = 0; i < steps; ++i) multiply_add<T>(b[i], a, sums_[i]);
  }

  [[nodiscard]] __device__ sparse::index terms_in(int row) const {
    sparse::index terms = 0;
    for (int block = 0; block < count_; ++block) terms += __popc(blocks_[block].masks[row]);
    return terms;
  }

  __device__ void write_pack(int row, const row_sums& result) const {
    const row_results& out = with_.out;
    const bool suspect = may_overflow(out.overflow, result.sums);
    const place at{0, own_.first_row + row, first_, before<pack_numbers>(first_, out.numbers)};
    unsigned written = 0;
    if (own_.slot == gpu::run::whole_row) {
      write_row<T, float, pack_numbers>(
          out, own_.first_row + row, out.reduce.averages ? terms_in(row) : 0, first_, result.sums);
      if (suspect) written = not_finite_in_row<pack_numbers>(out, at);
    } else {
      const std::int64_t slot = own_.slot + (std::int64_t{own_.slots_per_row} * row);
      float* partial = static_cast<float*>(out.partials) + (slot * out.partial_step) + first_;
      stored_pack<float, pack_numbers>::narrowed(result.sums)
          .write(reinterpret_cast<std::byte*>(partial));
      if (suspect) written = not_finite(result.sums) & at.mask;
    }
    report_overflow(out.overflow, written, result.non_finite_operands, false);
  }

  const tensor_gather_arguments& with_;
  const segment& own_;
  warp_memory<Columns>& shared_;
  const column_block* blocks_;
  int count_;
  int lane_;
  int first_;  ///< The column at which this lane's pack starts.
  std::array<sum_fragment, steps> sums_{};
};

template <class T, int Columns>
__global__ void __launch_bounds__(segment_threads, 6)
    tensor_gather_kernel(const __grid_constant__ tensor_gather_arguments with) {
  __shared__ std::array<warp_memory<Columns>, segments_per_thread_block> shared;
  const segment* own = own_segment(with.a);
  if (own == nullptr) return;
  tensor_gatherer<T, Columns> lane(with, *own, shared[threadIdx.x / warp_size]);
  const bool all_finite = lane.sum(false);
  if (!all_finite) lane.sum(true);
  lane.write(all_finite);
}

template <class T>
cudaError_t launch_for(const grid& on, const tensor_gather_arguments& with) {
  return launch(with.tile_columns == 32 ? tensor_gather_kernel<T, 32> : tensor_gather_kernel<T, 64>,
                on, with);
}

}  // namespace

cudaError_t tensor_code_architecture(int& found) {
  cudaFuncAttributes attributes{};
  const cudaError_t status = cudaFuncGetAttributes(&attributes, tensor_gather_kernel<bf16, 64>);
  found = attributes.ptxVersion;
  return status;
}

cudaError_t tensor_gather(const grid& on, const tensor_gather_arguments& arguments) {
  return arguments.part == dtype::f16 ? launch_for<f16>(on, arguments)
                                      : launch_for<bf16>(on, arguments);
}

}  // namespace mezzo::cuda::kernels
