#include "io/graph_facts.hpp"

#include <algorithm>
#include <vector>

#include "io/printable.hpp"
#include "io/words.hpp"

namespace mezzo::io {
namespace {

bool is_count(const std::string& word) { return is_digit(word[0]); }

std::int64_t count_from(const std::string& word, const text_line& line) {
  return text_line(word, line.line_number(), {}).number<std::int64_t>(0);
}

bool names_matrix_market(const std::vector<std::string>& words) {
  const auto is_pair = [](const std::string& first, const std::string& second) {
    return first == "matrix" && is_among(second, {"market", "coordinate"});
  };
  return std::ranges::adjacent_find(words, is_pair) != words.end() ||
         std::ranges::count(words, "matrixmarket") > 0;
}

}  // namespace

void graph_facts::note(const text_line& line) {
  const std::vector<std::string> words = words_in(line.text());
  if (words.empty()) return;
  mentions_matrix_market = mentions_matrix_market || names_matrix_market(words);
  if (konect && !edges) note_konect_counts(words, line);
  if (is_among(words[0], {"sym", "asym", "bip"}) &&
      line.text().find_first_of("%#") != std::string_view::npos) {
    konect = true;
    bipartite = words[0] == "bip";
    unweighted = words.size() > 1 && words[1] == "unweighted";
    multigraph = words.size() > 1 &&
                 (is_among(words[1], {"positive", "dynamic"}) || words[1].starts_with("multi"));
    declare_direction(words[0] == "sym", line);
  }
  note_direction(words, line);
  note_snap_counts(words, line);
}

void graph_facts::declare_direction(bool is_undirected, const text_line& line) {
  if (undirected.value_or(is_undirected) != is_undirected) {
    line.refuse(excerpt(line.text()), " says that the graph is ", is_undirected ? "un" : "",
                "directed, but an earlier line says that it is not");
  }
  undirected = is_undirected;
}

// Only a comment that opens with the word declares anything. SNAP's descriptions of directed graphs
// mention undirected edges.
void graph_facts::note_direction(std::span<const std::string> words, const text_line& line) {
  while (!words.empty() && is_among(words[0], {"a", "an", "the", "this", "is", "type", "graph",
                                               "network", "simple", "weighted", "unweighted"})) {
    words = words.subspan(1);
  }
  if (words.empty()) return;
  const std::string_view next = words.size() > 1 ? words[1] : std::string_view();
  const bool denied = is_among(next, {"false", "no", "0"});
  if (words[0] == "directed") {
    declare_direction(denied, line);
  } else if (words[0] == "undirected" ||
             (words[0] == "symmetric" &&
              (denied || is_among(next, {"", "true", "yes", "graph", "matrix", "network"})))) {
    declare_direction(!denied, line);
  }
}

// As in "# Nodes: 5 Edges: 7", of which either half may stand alone.
void graph_facts::note_snap_counts(std::span<const std::string> words, const text_line& line) {
  const auto counts = [&](std::size_t at, std::string_view what) {
    return at + 1 < words.size() && words[at] == what && is_count(words[at + 1]);
  };
  if (counts(0, "nodes") && (words.size() == 2 || words[2] == "edges")) {
    nodes.fill(count_from(words[1], line));
    if (counts(2, "edges")) edges = count_from(words[3], line);
  } else if (counts(0, "edges") && words.size() == 2) {
    edges = count_from(words[1], line);
  }
}

// As in "% 7 5 5", which counts the edges, the sources and the targets.
void graph_facts::note_konect_counts(std::span<const std::string> words, const text_line& line) {
  const bool only_counts =
      line.text().find_first_not_of("%#, \t0123456789") == std::string_view::npos;
  if (!only_counts || words.size() < 2 || words.size() > 3) return;
  edges = count_from(words[0], line);
  nodes = {count_from(words[1], line), count_from(words.back(), line)};
  if (!bipartite) nodes.fill(std::ranges::max(nodes));
}

}  // namespace mezzo::io
