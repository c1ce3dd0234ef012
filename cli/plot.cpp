#include "plot.hpp"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <map>
#include <utility>
#include <vector>

#include <mezzo/io.hpp>

namespace mezzo::cli {
namespace {

constexpr std::string_view ink = "#1f2933";
constexpr std::string_view faint_ink = "#616e7c";
constexpr std::string_view grid_colour = "#cbd2d9";
constexpr std::string_view data_colour = "#2563a8";
constexpr std::string_view data_tint = "#e3eefa";
constexpr std::string_view normal_colour = "#2f8f6b";
constexpr std::string_view subnormal_colour = "#f0b84a";
constexpr std::string_view loss_colour = "#b42318";

// The layout, in pixels.
constexpr double margin = 24;
constexpr double left = 110;
constexpr double right = 730;
constexpr double histogram_top = 104;
constexpr double histogram_bottom = 274;
constexpr double bars_top = 316;
constexpr double bar_pitch = 22;
constexpr double pattern_left = 1000;
constexpr double pattern_size = 384;

std::string escaped(std::string_view text) {
  std::string result;
  for (const char c : printable(text)) {
    switch (c) {
      case '&': result += "&amp;"; break;
      case '<': result += "&lt;"; break;
      case '>': result += "&gt;"; break;
      default: result += c;
    }
  }
  return result;
}

class canvas {
 public:
  void rectangle(double x, double y, double width, double height, std::string_view colour,
                 double opacity = 1) {
    body_ += fmt::format(
        R"(<rect x="{:.2f}" y="{:.2f}" width="{:.2f}" height="{:.2f}" fill="{}"{}/>)", x, y, width,
        height, colour, opacity < 1 ? fmt::format(R"( opacity="{:.2f}")", opacity) : "");
    body_ += '\n';
  }

  void text(double x, double y, std::string_view words, std::string_view colour = faint_ink,
            std::string_view anchor = "start", int size = 12) {
    body_ += fmt::format(
        R"(<text x="{:.1f}" y="{:.1f}" fill="{}" text-anchor="{}" font-size="{}">{}</text>)", x, y,
        colour, anchor, size, escaped(words));
    body_ += '\n';
  }

  [[nodiscard]] std::string finish(std::string_view title, double width, double height) const {
    return fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
        "font-family=\"sans-serif\" shape-rendering=\"crispEdges\">\n<title>{2}</title>\n"
        "<rect width=\"{0}\" height=\"{1}\" fill=\"white\"/>\n{3}</svg>\n",
        width, height, escaped(title), body_);
  }

 private:
  std::string body_;
};

/// How many magnitudes have each exponent.
using histogram = std::map<int, std::int64_t>;

histogram pooled(std::span<const inspection> tensors) {
  histogram counts;
  for (const inspection& tensor : tensors) {
    for (int exponent = tensor.values.first_binade;
         const std::int64_t count : tensor.values.binades) {
      if (count > 0) counts[exponent] += count;
      ++exponent;
    }
  }
  return counts;
}

/// The horizontal axis, in powers of two. It shows all of the data, and all of f16's range.
struct axis {
  double low = -28;
  double high = 20;

  explicit axis(const histogram& counts) {
    if (counts.empty()) return;
    low = std::min(low, counts.begin()->first - 2.0);
    high = std::max(high, counts.rbegin()->first + 3.0);
  }

  double operator()(double exponent) const {
    return left + ((right - left) * (std::clamp(exponent, low, high) - low) / (high - low));
  }
};

/// The least of 1, 2, 5, 10, 20 and so on that cuts a span into at most `most` parts.
int tick_step(double span, int most) {
  for (int decade = 1;; decade *= 10) {
    for (const int step : {decade, 2 * decade, 5 * decade}) {
      if (span <= step * most) return step;
    }
  }
}

std::string power_of_ten(int exponent) {
  return exponent == 0 ? "1" : exponent == 1 ? "10" : fmt::format("1e{}", exponent);
}

void draw_axis(canvas& out, const axis& x, double bottom) {
  const double per_decade = std::log2(10.0);
  const int step = tick_step((x.high - x.low) / per_decade, 12);
  for (int decade = step * static_cast<int>(std::ceil(x.low / per_decade / step));
       decade * per_decade <= x.high; decade += step) {
    const double at = x(decade * per_decade);
    out.rectangle(at, histogram_top, 1, histogram_bottom - histogram_top + 4, grid_colour);
    out.rectangle(at, bars_top - 8, 1, bottom - bars_top + 8, grid_colour);
    out.text(at, histogram_bottom + 21, power_of_ten(decade), faint_ink, "middle");
  }
  out.text(left - 30, histogram_bottom + 21, "magnitude", faint_ink, "end");
}

/// The counts are on a log scale, since it is the few outliers that overflow.
void draw_histogram(canvas& out, const axis& x, const histogram& counts) {
  std::int64_t most = 1;
  for (const auto& [exponent, count] : counts) most = std::max(most, count);
  const int decades = static_cast<int>(std::log10(most)) + 1;
  const auto y = [&](double decade) {
    return histogram_bottom -
           ((histogram_bottom - histogram_top) * (decade + 0.5) / (decades + 0.5));
  };
  out.text(margin, histogram_top - 16, "Values in each power of two", ink);
  for (int decade = 0; decade <= decades; decade += tick_step(decades, 7)) {
    out.rectangle(left, y(decade), right - left, 1, grid_colour);
    out.text(left - 8, y(decade) + 4, power_of_ten(decade), faint_ink, "end");
  }
  for (const auto& [exponent, count] : counts) {
    const double width = x(exponent + 1) - x(exponent);
    const double top = y(std::log10(count));
    out.rectangle(x(exponent), top, width > 4 ? width - 1 : std::max(width, 1.0),
                  histogram_bottom - top, data_colour);
  }
  out.rectangle(left, histogram_bottom, right - left, 1, faint_ink);
  if (counts.empty()) {
    out.text((left + right) / 2, histogram_top + 70, "No value is finite and not zero", ink,
             "middle");
  }
}

void draw_format(canvas& out, const axis& x, double top, std::span<const inspection> tensors,
                 std::size_t position) {
  const dtype type = tensors[0].formats[position].dtype;
  const auto [least, normal, largest] = visit(type, []<class T>(std::type_identity<T>) {
    using limits = std::numeric_limits<part_of<T>>;
    return std::array{std::log2(static_cast<double>(limits::denorm_min())),
                      std::log2(static_cast<double>(limits::min())),
                      std::log2(static_cast<double>(limits::max()))};
  });
  out.text(left - 8, top + 11, name(type), ink, "end");
  if (x(normal) > x(least))
    out.rectangle(x(least), top, x(normal) - x(least), 13, subnormal_colour);
  out.rectangle(x(normal), top, x(largest) - x(normal), 13, normal_colour);
  if (least < x.low)
    out.text(left + 4, top + 10.5, fmt::format("from {:.0e}", std::exp2(least)), "white", "start",
             10);
  if (largest > x.high)
    out.text(right - 4, top + 10.5, fmt::format("to {:.0e}", std::exp2(largest)), "white", "end",
             10);

  storage_cost total;
  for (const inspection& tensor : tensors) {
    total.overflows += tensor.formats[position].plain.overflows;
    total.underflows += tensor.formats[position].plain.underflows;
    total.subnormals += tensor.formats[position].plain.subnormals;
  }
  std::vector<std::string> losses;
  if (total.overflows > 0) losses.push_back(fmt::format("{} overflow", total.overflows));
  if (total.underflows > 0) losses.push_back(fmt::format("{} vanish", total.underflows));
  const bool loses = !losses.empty();
  if (!loses) {
    losses.push_back(total.subnormals > 0 ? fmt::format("{} subnormal", total.subnormals)
                                          : "all in range");
  }
  out.text(right + 12, top + 11, fmt::format("{}", fmt::join(losses, ", ")),
           loses ? loss_colour : faint_ink);
}

void draw_legend(canvas& out, double top) {
  constexpr auto keys = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{normal_colour, "normal range"},
       {subnormal_colour, "subnormal range"},
       {data_tint, "range of the data"}});
  for (double at = left; const auto& [colour, meaning] : keys) {
    out.rectangle(at, top, 13, 13, colour);
    out.text(at + 19, top + 11, meaning);
    at += 150;
  }
}

void draw_pattern(canvas& out, const std::vector<std::int64_t>& shape,
                  const sparse_structure& sparse) {
  out.text(pattern_left, histogram_top - 16,
           fmt::format("Pattern: {} × {}, {} entries", shape[0], shape[1], sparse.nnz), ink);
  if (sparse.tiles.empty()) return;
  // A very thin matrix is drawn thicker than it is.
  const auto side = [&](int own) {
    const auto share =
        static_cast<double>(shape[own]) / static_cast<double>(std::max(shape[0], shape[1]));
    return pattern_size * std::max(share, 0.125);
  };
  out.rectangle(pattern_left - 1, histogram_top - 1, side(1) + 2, side(0) + 2, faint_ink);
  out.rectangle(pattern_left, histogram_top, side(1), side(0), "white");
  const double height = side(0) / static_cast<double>(sparse.tile_shape[0]);
  const double width = side(1) / static_cast<double>(sparse.tile_shape[1]);
  const double fullest = std::log1p(std::ranges::max(sparse.tiles));
  auto count = sparse.tiles.begin();
  for (int row = 0; row < sparse.tile_shape[0]; ++row) {
    for (int column = 0; column < sparse.tile_shape[1]; ++column, ++count) {
      if (*count == 0) continue;
      out.rectangle(pattern_left + (column * width), histogram_top + (row * height), width, height,
                    data_colour, 0.15 + (0.85 * std::log1p(*count) / fullest));
    }
  }
}

}  // namespace

std::string plot(std::string_view title, std::span<const inspection> tensors,
                 const recommendation& advice) {
  const histogram counts = pooled(tensors);
  const axis x(counts);
  const std::size_t formats = tensors.empty() ? 0 : tensors[0].formats.size();
  const double bottom = bars_top + (bar_pitch * static_cast<double>(formats));
  canvas out;
  out.text(margin, 32, title, ink, "start", 17);
  const std::string_view words = advice.sentence;
  const std::size_t stop = words.find(". ");
  const bool two_lines = stop != std::string_view::npos;
  out.text(margin, 52, two_lines ? words.substr(0, stop + 1) : words, ink, "start", 13);
  if (two_lines) out.text(margin, 68, words.substr(stop + 2));
  if (!counts.empty()) {
    const double from = x(counts.begin()->first);
    const double width = x(counts.rbegin()->first + 1) - from;
    out.rectangle(from, histogram_top, width, histogram_bottom - histogram_top, data_tint);
    out.rectangle(from, bars_top - 8, width, bottom - bars_top + 8, data_tint);
  }
  draw_axis(out, x, bottom);
  draw_histogram(out, x, counts);
  out.text(right + 12, bars_top - 12, "Without scales", ink);
  for (std::size_t i = 0; i < formats; ++i) {
    draw_format(out, x, bars_top + (bar_pitch * static_cast<double>(i)), tensors, i);
  }
  draw_legend(out, bottom + 12);

  double width = pattern_left;
  double height = bottom + 44;
  if (tensors.size() == 1) {
    if (const auto& sparse = tensors[0].sparse) {
      draw_pattern(out, tensors[0].shape, *sparse);
      width += pattern_size + margin;
      height = std::max(height, histogram_top + pattern_size + margin);
    }
  }
  return out.finish(title, width, height);
}

}  // namespace mezzo::cli
