// Reads a graph's edges: a source, a target and perhaps a weight on each line. The matrix is
// square, and has an entry in row `source` and column `target` for each.
#include <algorithm>
#include <map>
#include <mutex>

#include "io/formats.hpp"
#include "io/limits.hpp"
#include "io/text_entries.hpp"
#include "io/triples.hpp"

namespace mezzo::io {
namespace {

constexpr std::string_view comments = "#%";

constexpr std::string_view separators = ",; ";

/// A comma or semicolon separates columns if it is what follows the first number.
punctuation punctuation_of(std::string_view text) {
  for (const char separator : separators) {
    const text_line line(text, 0, {comments, separator});
    if (line.words().size() > 1 && line.is_number(0)) return {comments, separator};
  }
  return {comments, ' '};
}

bool has_only_names(std::string_view text) {
  for (const char separator : separators) {
    const text_line line(text, 0, {comments, separator});
    for (std::size_t word = 0; word < line.words().size(); ++word) {
      if (line.is_number(word)) return false;
    }
  }
  return true;
}

/// Finds the format from the first edge, which may follow a line of column names.
std::optional<entry_format> find_format(input_file& file) {
  bool may_be_names = true;
  while (const auto text = file.next_line()) {
    const punctuation marks = punctuation_of(*text);
    const text_line line(*text, file.line_number(), marks);
    const std::size_t columns = line.words().size();
    if (columns == 0) continue;
    if (std::exchange(may_be_names, false) && has_only_names(*text)) continue;
    if (columns < 2 || !line.is_number(0) || !line.is_number(1)) return std::nullopt;
    if (columns > 3) {
      line.refuse("it has ", columns, " columns, but an edge list has a source, a target and ",
                  "perhaps a weight; save a dense table as .npy");
    }
    file.unread_line();
    const index_format node{"node", 0, sparse_matrix::max_size - 1};
    return entry_format{
        {node, node},
        columns == 3 ? dtype::f64 : dtype::boolean,
        marks,
        core::concat(columns == 3 ? "a source, a target and a weight" : "a source and a target",
                     ", as on line ", file.line_number() + 1, ",")};
  }
  return std::nullopt;
}

/// Keeps batches until the number of edges is known.
class edge_store {
 public:
  edge_store(dtype type, std::int64_t least_nodes) : type_(type), nodes_(least_nodes) {}

  void add(const entry_batch& batch, std::int64_t first) {
    if (batch.count == 0) return;
    entry_batch kept{batch.count, {}, {}};
    std::int64_t nodes = 0;
    for (const int axis : {0, 1}) {
      kept.indices[axis].assign(batch.indices[axis].begin(),
                                batch.indices[axis].begin() + batch.count);
      nodes = std::max(nodes, std::int64_t{std::ranges::max(kept.indices[axis])} + 1);
    }
    kept.parts.assign(batch.parts.begin(), batch.parts.begin() + (batch.count * parts_of(type_)));
    const std::scoped_lock lock(mutex_);
    nodes_ = std::max(nodes_, nodes);
    edges_ += batch.count;
    batches_.emplace(first, std::move(kept));
    if (edges_ < next_check_) return;
    next_check_ = edges_ + (edges_ / 8);
    // The batches and the matrix may both be held at the end.
    check_sparse_size({nodes_, nodes_}, 2 * static_cast<double>(edges_), type_);
  }

  coo_matrix finish() && {
    coo_matrix result = with_room({nodes_, nodes_}, edges_, type_);
    for (auto& [first, batch] : batches_) {
      std::exchange(batch, {}).store(result, first);
    }
    return result;
  }

 private:
  dtype type_;
  std::mutex mutex_;
  std::int64_t nodes_;
  std::int64_t edges_ = 0;
  std::int64_t next_check_ = 0;
  std::map<std::int64_t, entry_batch> batches_;
};

}  // namespace

std::optional<std::int64_t> declared_nodes(const text_line& comment) {
  const auto& words = comment.words();
  if (words.size() != 5 || words[1] != "Nodes:" || words[3] != "Edges:" ||
      words[2].find_first_not_of("0123456789") != std::string_view::npos) {
    return std::nullopt;
  }
  return comment.number<std::int64_t>(2);
}

std::optional<coo_matrix> read_edge_list(input_file& file, std::int64_t least_nodes) {
  const std::optional<entry_format> format = find_format(file);
  if (!format) return std::nullopt;
  edge_store edges(format->type, least_nodes);
  read_entries(file, *format,
               [&](const entry_batch& batch, std::int64_t first) { edges.add(batch, first); });
  return std::move(edges).finish();
}

}  // namespace mezzo::io
