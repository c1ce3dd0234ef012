#include "cpu/spmm_strategy.hpp"

#include <algorithm>
#include <cstdint>

#include "core/fail.hpp"
#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "sparse/plan.hpp"
#include "sparse/values.hpp"

namespace mezzo::cpu {
namespace {

// Sizes that current processors meet or exceed. Speed changes slowly around each threshold, so the
// host is not asked for its own.
constexpr std::int64_t private_cache = 512 << 10;
constexpr std::int64_t shared_cache = 16 << 20;

/// How a product reads B.
struct traffic {
  std::int64_t row_bytes;  ///< In one row of a panel.
  std::int64_t b_rows;
  std::int64_t reuse;  ///< How many entries read the average row.
  double scatter;

  [[nodiscard]] std::int64_t panel_bytes() const { return b_rows * row_bytes; }
  [[nodiscard]] bool narrow() const { return row_bytes < core::cache_line; }
  [[nodiscard]] bool regular() const { return scatter < 0.05; }
  [[nodiscard]] bool random() const { return scatter > 0.5; }
};

// Packing costs one pass over B. It shrinks a wide B to a panel that a cache can hold, and puts
// rows on cache lines.
bool packing_pays(const traffic& packed, const core::const_matrix& b, std::int64_t tile_width) {
  const std::int64_t row_bytes = b.columns * b.column_step;
  // Random reads of a B this large all go to memory, while most of a panel would be cached.
  if (packed.random() && b.rows * row_bytes > 4 * shared_cache &&
      packed.panel_bytes() <= 2 * shared_cache) {
    return packed.reuse >= 8;
  }
  const bool wide = b.columns >= 2 * tile_width && b.rows * row_bytes > private_cache;
  const std::int64_t boundary = packed.narrow() ? core::cache_line / 2 : core::cache_line;
  const bool straddles = row_bytes >= boundary && !b.rows_start_on(boundary);
  const bool then_cached = packed.random() && packed.panel_bytes() <= shared_cache;
  return (wide || straddles) && packed.reuse >= (then_cached ? 12 : 32);
}

// A prefetch takes a slot in the inner loop, which only a miss repays.
int choose_lookahead(const traffic& reads, std::int64_t vectors, bool several_tiles) {
  if (reads.narrow()) {
    if (!reads.random() || reads.panel_bytes() <= private_cache) return 0;
    const bool distant = reads.panel_bytes() > 4 * private_cache;
    return vectors > 1 ? 32 : distant ? 64 : 0;
  }
  if (reads.panel_bytes() <= private_cache / 2) return 0;
  // The hardware follows a mesh, unless each row is read so seldom that B flies past.
  if (reads.regular() && reads.reuse >= 16) return 0;
  // Far enough to cover the latency, but not so far that the rows leave the first-level cache.
  const bool distant = reads.panel_bytes() > shared_cache / 2;
  if (several_tiles && distant) return reads.regular() ? 16 : 32;
  if (several_tiles) return reads.row_bytes <= 4 * core::cache_line ? 24 : 8;
  if (!distant) return 32;
  return reads.row_bytes <= 2 * core::cache_line ? sparse::index_padding : 64;
}

const sparse_kernels& choose_kernels(const core::spmm_problem& problem,
                                     const sparse_kernels& widest) {
  const bool must_fuse = problem.reproducible && !problem.selects();
  if (must_fuse && widest.fused != nullptr) return *widest.fused;
  return widest.for_width(problem.b.columns * size_of(problem.by.type));
}

dtype choose_b_type(const core::spmm_problem& problem, const spmm_strategy& how) {
  const core::const_matrix& b = problem.b;
  if (part_type(problem.by.type) == dtype::f64 || !how.kernels->reads_narrow)
    return problem.by.type;
  if (how.one_column)
    return size_of(b.type) == 2 && !is_complex(problem.by.type) ? b.type : problem.by.type;
  if (is_complex(problem.by.type)) return complex_type(b.type);
  // An 8-bit float takes several instructions to widen, so one that is read often is widened once.
  const bool read_often = problem.a.entries >= 8 * b.rows;
  return b.type == dtype::f8e4m3fn && read_often ? dtype::f16 : b.type;
}

const sparse::banding* choose_bands(const core::spmm_problem& problem, const spmm_strategy& how) {
  const bool suitable = !problem.reproducible && !problem.selects() && problem.by.alpha != 0.0 &&
                        !is_complex(problem.values->type) && !problem.values->has_extremes &&
                        part_type(how.b_type) == dtype::f16 &&
                        problem.b.columns > (fewest_band_vectors - 1) * how.lanes;
  if (!suitable) return nullptr;
  const sparse::banding& bands = problem.a.bands();
  return bands.saved_reads() > 0 ? &bands : nullptr;
}

}  // namespace

spmm_strategy choose_strategy(const core::spmm_problem& problem, const kernel_set& kernels) {
  const sparse::plan& a = problem.a;
  const core::const_matrix& b = problem.b;
  const core::matrix& c = problem.c;
  spmm_strategy how{};
  how.kernels = &choose_kernels(problem, kernels.sparse);
  how.lanes = how.kernels->vector_bytes / size_of(problem.by.type);
  const bool one_column = b.columns == 1 && !problem.reproducible && !problem.selects();
  how.one_column = one_column;
  const bool under_a_vector = !one_column && b.columns < how.lanes;
  how.vectors_per_tile = tile_vectors / (is_complex(problem.values->type) ? 2 : 1);
  how.b_type = choose_b_type(problem, how);
  how.bands = choose_bands(problem, how);
  const std::int64_t reads_of_b = a.entries - (how.bands != nullptr ? how.bands->saved_reads() : 0);

  // A packed row fills at least two cache lines, which many processors fetch together.
  const std::int64_t size = size_of(how.b_type);
  const std::int64_t packed_width = std::max(how.tile_width(), 2 * core::cache_line / size);
  const auto reading = [&](std::int64_t width) {
    return traffic{std::min(b.columns, width) * size, b.rows,
                   reads_of_b / std::max<std::int64_t>(b.rows, 1), a.scatter};
  };
  const bool readable = how.b_type == b.type && !under_a_vector && !b.conjugate &&
                        (one_column ? b.row_step == size : b.has_dense_rows());
  how.pack = problem.by.alpha != 0.0 &&
             (!readable || (!one_column && packing_pays(reading(packed_width), b, packed_width)));
  constexpr std::int64_t unpacked_width = 1024;  // Bounds the scratch for long rows.
  how.panel_width = how.pack ? packed_width : unpacked_width;
  const bool several_tiles = std::min(b.columns, how.panel_width) >= 2 * packed_width;
  const std::int64_t vectors = core::divide_up(b.columns, how.lanes);
  const traffic reads = reading(how.panel_width);
  how.lookahead = one_column ? 0 : choose_lookahead(reads, vectors, several_tiles);

  const dtype narrow_result = size == 1 ? dtype::f16 : how.b_type;
  how.direct = problem.by.beta == 0.0 && problem.by.alpha.imag() == 0 && !under_a_vector &&
               !problem.selects() && !problem.values->has_extremes && c.has_dense_rows() &&
               !c.conjugate && (c.type == narrow_result || c.type == problem.by.type);
  // A smaller result is left in the cache for whatever reads it next. Less of it is welcome there
  // if it competes with scattered rows of B.
  const bool competes = !reads.regular() && reads.panel_bytes() > private_cache;
  const std::int64_t c_row_bytes = c.columns * size_of(c.type);
  how.stream = how.direct && c.rows * c_row_bytes >= shared_cache / (competes ? 4 : 2) &&
               c.rows_start_on(core::cache_line) && c_row_bytes % core::cache_line == 0;

  how.threads = threads_for_gather(a.entries + a.rows + (how.pack ? b.rows : 0), vectors);
  return how;
}

int threads_for_gather(std::int64_t steps, std::int64_t vectors) {
  // Waking a thread costs about as much as this many vectors of products.
  constexpr std::int64_t worth_a_thread = 1 << 12;
  return core::threads_for(steps * std::min(vectors, worth_a_thread), worth_a_thread);
}

core::task_length length_of_blocks(const sparse::plan& a, std::int64_t columns) {
  // No processor does so many multiply-adds before a sleeping thread has woken.
  constexpr std::int64_t sure_to_be_long = 1 << 22;
  const bool brief = a.entries < sure_to_be_long / std::max<std::int64_t>(columns, 16);
  return brief ? core::task_length::brief : core::task_length::any;
}

int sampling_lookahead(const sparse::plan& a, const core::const_matrix& y) {
  const traffic reads{y.columns * size_of(y.type), y.rows, a.entries / y.rows, a.scatter};
  if (reads.regular() || reads.panel_bytes() <= private_cache) return 0;
  return reads.row_bytes <= 2 * core::cache_line ? 32 : 12;
}

std::string describe(const spmm_strategy& how, const core::spmm_problem& problem,
                     const kernel_set& kernels) {
  std::string text =
      core::concat(kernels.name, " ", how.b_type, how.one_column ? " column gather, " : " gather, ",
                   problem.by.type, " ", problem.selects() ? name(problem.reduce) : "sums");
  if (problem.values->scaled()) text += ", scaled";
  if (problem.reproducible) text += ", reproducible";
  if (how.bands != nullptr) text += ", in bands";
  if (how.pack) text += ", packed";
  if (how.lookahead > 0) text += ", prefetching";
  if (how.stream) text += ", streaming";
  return text;
}

}  // namespace mezzo::cpu
