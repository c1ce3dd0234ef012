// Reads a graph's edges: a source, a target and perhaps a weight on each line. The matrix is
// square, and has an entry in row `source` and column `target` for each.
#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include "io/entry_store.hpp"
#include "io/formats.hpp"
#include "io/printable.hpp"
#include "io/text_entries.hpp"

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

/// A name may have spaces if something else separates the names.
punctuation punctuation_of_names(std::string_view text) {
  const std::size_t found = text.find_first_of(",;\t", text.find_first_not_of(" \t"));
  return {comments, found == std::string_view::npos ? ' ' : text[found]};
}

bool has_only_names(std::string_view text) {
  if (text_line(text, 0, {{}, ' '}).is_number(0)) return false;
  const text_line line(text, 0, punctuation_of_names(text));
  for (std::size_t word = 0; word < line.words().size(); ++word) {
    if (line.is_number(word)) return false;
  }
  return true;
}

/// Names that say the columns are in another order must not be passed over. Nor must the unnamed
/// column of row numbers that pandas and R add.
void check_names(std::string_view text, std::int64_t number, std::size_t columns) {
  constexpr auto places = std::to_array<std::pair<std::string_view, std::size_t>>({{"source", 0},
                                                                                   {"src", 0},
                                                                                   {"from", 0},
                                                                                   {"target", 1},
                                                                                   {"dst", 1},
                                                                                   {"to", 1},
                                                                                   {"weight", 2}});
  const punctuation marks = punctuation_of_names(text);
  const text_line line(text, number, marks);
  std::vector<std::string_view> names = line.words();
  if (marks.separator == '\t') std::erase(names, "");  // Several may line the names up.
  if (columns == 3 && names.size() == 2) {
    line.refuse(excerpt(text), " names two columns of three, so the first may be row numbers; ",
                "save it without those, or name the weights");
  }
  for (std::size_t column = 0; const std::string_view name : names) {
    const auto is_elsewhere = [&](auto place) {
      return matches(name, place.first) && place.second != column;
    };
    if (name.empty() || std::ranges::any_of(places, is_elsewhere)) {
      line.refuse("the columns are ", excerpt(text),
                  ", but must be a source, a target and perhaps a weight, in that order");
    }
    ++column;
  }
}

/// Finds the format from the first edge, which may follow a line of column names.
entry_format find_format(input_file& file) {
  constexpr std::string_view nor_other =
      "nor is it a Matrix Market, .npy, .npz or safetensors file";
  std::string names;
  std::int64_t names_line = 0;
  while (const auto text = file.next_line()) {
    const punctuation marks = punctuation_of(*text);
    const text_line line(*text, file.line_number(), marks);
    const std::size_t columns = line.words().size();
    if (columns == 0) continue;
    if (names.empty() && has_only_names(*text)) {
      names = *text;
      names_line = file.line_number();
      continue;
    }
    if (columns < 2 || !line.is_number(0) || !line.is_number(1)) {
      line.refuse(excerpt(*text), " is not an edge between numbered nodes, so this is not an edge ",
                  "list; ", nor_other);
    }
    if (columns > 2 && line.words()[2].starts_with('{')) {
      line.refuse(
          "the edges have NetworkX's attributes; write them with data=False or data=['weight']");
    }
    if (columns > 3) {
      line.refuse("it has ", columns, " columns, but an edge list has a source, a target and ",
                  "perhaps a weight; save a dense table as .npy");
    }
    check_names(names, names_line, columns);
    file.unread_line();
    const index_format node{"node", 0, sparse_matrix::max_size - 1};
    return entry_format{
        {node, node},
        columns == 3 ? dtype::f64 : dtype::boolean,
        marks,
        core::concat(columns == 3 ? "a source, a target and a weight" : "a source and a target",
                     ", as on line ", file.line_number() + 1, ",")};
  }
  core::fail("it has only ", excerpt(names), ", so it is not an edge list; ", nor_other);
}

}  // namespace

std::optional<graph_size> declared_size(const text_line& comment) {
  const auto& words = comment.words();
  const auto is_count = [&](std::size_t at) {
    return words[at].find_first_not_of("0123456789") == std::string_view::npos;
  };
  if (words.size() != 5 || words[1] != "Nodes:" || words[3] != "Edges:" || !is_count(2)) {
    return std::nullopt;
  }
  graph_size size{comment.number<std::int64_t>(2)};
  if (is_count(4)) size.edges = comment.number<std::int64_t>(4);
  return size;
}

coo_matrix read_edge_list(input_file& file, const graph_size& declared, file_share share) {
  const entry_format format = find_format(file);
  entry_store edges({declared.nodes, declared.nodes}, format.type, share);
  const entry_totals found = read_entries(
      file, format, [&](const entry_batch& batch, std::int64_t first) { edges.add(batch, first); });
  // There may be more, where each edge is listed both ways.
  if (found.entries < declared.edges.value_or(0)) {
    core::fail("it has ", found.entries, " edges but its comment declares ",
               declared.edges.value_or(0), "; if it was not cut short, remove that comment");
  }
  return std::move(edges).finish();
}

}  // namespace mezzo::io
