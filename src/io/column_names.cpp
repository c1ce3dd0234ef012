#include "io/column_names.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <utility>
#include <vector>

#include "io/printable.hpp"
#include "io/words.hpp"

namespace mezzo::io {
namespace {

enum class role : std::uint8_t {
  unknown,
  source,
  target,
  weight,
  quantity,  ///< It is the weight if no other column could be.
  time,
  direction,
  text,
  id,    ///< It numbers the lines, unless another word says what it numbers.
  node,  ///< Either end.
};

constexpr auto vocabulary = std::to_array<std::pair<role, std::string_view>>({
    {role::source, " source sources src from row rows sender origin start "},
    {role::target,
     " target targets tgt trg dst dest destination to col cols column columns receiver recipient "
     "end "},
    {role::weight, " weight weights wt w value values val vals data "},
    {role::quantity,
     " amount capacity coefficient correlation cost count dist distance entry flow freq "
     "frequency length multiplicity prob probability rating score sign similarity strength "
     "volume "},
    {role::time, " time times timestamp ts unixtime date datetime day month year epoch "},
    {role::direction, " type directed direction "},
    {role::text,
     " label name note notes comment comments remark remarks description kind category color "
     "colour timeset interval "},
    {role::id, " id ids idx index indices ind key no number edge unnamed "},
    {role::node, " node nodes vertex user item "},
});

role role_of_word(std::string_view word) {
  // Words may be run together, as in "fromnodeid".
  for (const std::string_view suffix : {"", "nodeid", "id", "node", "index", "idx"}) {
    if (!word.ends_with(suffix)) continue;
    const std::string stem = core::concat(" ", word.substr(0, word.size() - suffix.size()), " ");
    for (const auto& [meaning, words] : vocabulary) {
      if (words.find(stem) != std::string_view::npos) return meaning;
    }
  }
  return role::unknown;
}

struct meaning {
  role what = role::id;
  /// Nothing qualifies it, as "country" does in "source_country".
  bool plain = true;
};

meaning meaning_of(std::string_view name) {
  meaning found;
  bool names_node = false;
  const std::vector<std::string> words = words_in(name);
  for (const std::string& word : words) {
    const role what = role_of_word(word);
    names_node = names_node || what == role::node;
    // These may as well be times.
    if (what == role::unknown || is_among(word, {"start", "end"})) found.plain = false;
    if (word == "unnamed") return {};  // pandas reads its row numbers as "Unnamed: 0".
    if (what == role::unknown || what == role::id || what == role::node) continue;
    const bool agrees = found.what == role::id || found.what == what;
    found.what = agrees || what == role::time ? what
                 : found.what == role::time   ? role::time
                                              : role::text;
  }
  if (found.what == role::id && (names_node || !found.plain)) found.what = role::unknown;
  if (found.what == role::weight && !found.plain) found.what = role::quantity;
  return found;
}

std::vector<meaning> meanings_of(name_list names) {
  std::vector<meaning> meanings(names.size());
  std::ranges::transform(names, meanings.begin(), meaning_of);
  // As in "i,j,v", and the "i j x" of R's sparse matrices.
  if (names.size() == 3 && (matches(names[2], "v") || matches(names[2], "x"))) {
    meanings[2].what = role::quantity;
  }
  return meanings;
}

bool has(const std::vector<meaning>& meanings, role what) {
  return std::ranges::count(meanings, what, &meaning::what) > 0;
}

/// The one column that has this role, or the one that has it plainly.
std::optional<std::size_t> find_only(const std::vector<meaning>& meanings, role what) {
  for (const bool plain : {true, false}) {
    const auto fits = [&](meaning each) { return each.what == what && each.plain == plain; };
    const auto count = std::ranges::count_if(meanings, fits);
    if (count == 1) return std::ranges::find_if(meanings, fits) - meanings.begin();
    if (count > 1) break;
  }
  return std::nullopt;
}

/// Whether they are such as "j" and "i", or "node_2_id" and "node_1_id".
bool are_in_reverse(std::string_view first, std::string_view second) {
  const std::vector<std::string> a = words_in(first);
  const std::vector<std::string> b = words_in(second);
  const auto [x, y] = std::ranges::mismatch(a, b);
  return x != a.end() && y != b.end() && x->size() == 1 && y->size() == 1 && *x > *y;
}

/// The ends by their names; or else the first two columns, if their names allow that.
std::optional<edge_columns> find_ends(name_list names, const std::vector<meaning>& meanings) {
  const std::optional<std::size_t> source = find_only(meanings, role::source);
  const std::optional<std::size_t> target = find_only(meanings, role::target);
  if (source && target) {
    const bool sure = meanings[*source].plain && meanings[*target].plain;
    if (!sure && has(meanings, role::unknown)) return std::nullopt;
    return edge_columns{*source, *target};
  }
  const auto could_be_an_end = [](meaning each) {
    return each.what == role::unknown || each.what == role::source || each.what == role::target;
  };
  if (names.size() < 2 || std::ranges::count_if(meanings, could_be_an_end) != 2 ||
      !could_be_an_end(meanings[0]) || !could_be_an_end(meanings[1]) ||
      meanings[0].what == role::target || meanings[1].what == role::source ||
      are_in_reverse(names[0], names[1])) {
    return std::nullopt;
  }
  return edge_columns{};
}

/// The columns that have this name; or, if there are none, that have it in another case.
std::vector<std::size_t> find_name(name_list names, std::string_view pick) {
  std::vector<std::size_t> found;
  for (const bool exactly : {true, false}) {
    for (std::size_t at = 0; at < names.size(); ++at) {
      if (exactly ? names[at] == pick : matches(names[at], pick)) found.push_back(at);
    }
    if (!found.empty()) break;
  }
  return found;
}

bool is_numeral(std::string_view pick) {
  return !pick.empty() && std::ranges::all_of(pick, is_digit);
}

std::size_t picked_column(name_list names, std::string_view pick, std::size_t columns) {
  if (is_numeral(pick)) {
    std::size_t number = 0;
    std::from_chars(pick.data(), pick.data() + pick.size(), number);
    if (number >= 1 && number <= columns) return number - 1;
    core::fail("it has no column ", excerpt(pick), "; its columns count from 1 to ", columns);
  }
  const std::vector<std::size_t> found = find_name(names, pick);
  if (found.size() == 1) return found[0];
  if (names.empty() || !found.empty()) {
    core::fail(names.empty() ? "no header names a column " : "several columns are named ",
               excerpt(pick), "; pick the columns by number, from 1");
  }
  std::string all;
  for (const std::string& name : names) all += core::concat(all.empty() ? "" : ",", name);
  core::fail("it has no column ", excerpt(pick), "; its columns are ", excerpt(all));
}

}  // namespace

std::size_t count_familiar(name_list names) {
  return std::ranges::count_if(names, [](const std::string& name) {
    return std::ranges::any_of(words_in(name), [&](const std::string& word) {
      return role_of_word(word) != role::unknown || (name.size() == 1 && !is_digit(name[0]));
    });
  });
}

bool comment_names_columns(name_list names, std::size_t columns) {
  const std::vector<meaning> meanings = meanings_of(names);
  const bool all_familiar = count_familiar(names) == names.size();
  if (has(meanings, role::source) && has(meanings, role::target)) {
    return names.size() == columns || all_familiar;
  }
  if (names.size() != columns) return false;
  if (columns == 2) return are_in_reverse(names[0], names[1]);
  const role last = meanings.back().what;
  const bool names_an_end = has(meanings, role::source) || has(meanings, role::target);
  return all_familiar || last == role::time || (last == role::weight && names_an_end);
}

std::optional<edge_columns> named_columns(name_list names, const text_line& first_edge) {
  const std::vector<meaning> meanings = meanings_of(names);
  std::optional<edge_columns> found = find_ends(names, meanings);
  if (!found) return found;
  found->weight = find_only(meanings, role::weight);
  if (found->weight) return found;
  // Weights must not be dropped, so every other column has to be known to be something else.
  for (std::size_t at = 0; at < names.size(); ++at) {
    const role what = meanings[at].what;
    const bool has_number = at < first_edge.words().size() && first_edge.is_number(at);
    if (at == found->source || at == found->target ||
        (what == role::id && (!names[at].empty() || at == 0 || !has_number)) ||
        ((what == role::text || what == role::direction) && !has_number)) {
      continue;
    }
    if (what != role::quantity || found->weight) return std::nullopt;
    found->weight = at;
  }
  return found;
}

bool has_picked_names(name_list names, name_list picks) {
  return !std::ranges::all_of(picks, is_numeral) &&
         std::ranges::all_of(picks, [&](const std::string& pick) {
           return is_numeral(pick) || !find_name(names, pick).empty();
         });
}

edge_columns picked_columns(name_list names, name_list picks, std::size_t columns) {
  if (picks.size() != 2 && picks.size() != 3) {
    core::fail("the columns to pick are a source, a target and perhaps a weight, so there must be ",
               "2 or 3 of them, not ", picks.size());
  }
  std::vector<std::size_t> found;
  for (const std::string& pick : picks) {
    const std::size_t column = picked_column(names, pick, columns);
    if (std::ranges::count(found, column) > 0) core::fail(excerpt(pick), " is picked twice");
    found.push_back(column);
  }
  return {found[0], found[1], found.size() == 3 ? std::optional(found[2]) : std::nullopt};
}

std::optional<std::size_t> direction_column(name_list names) {
  return find_only(meanings_of(names), role::direction);
}

}  // namespace mezzo::io
