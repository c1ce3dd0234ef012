#include "support.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace mezzo::test {

int rank() {
  int own = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &own);
  return own;
}

int ranks() {
  int count = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &count);
  return count;
}

index_range dice::share(std::int64_t total) {
  std::vector<std::int64_t> cuts{0, total};
  for (int i = 1; i < ranks(); ++i)
    cuts.push_back(below(4) == 0 ? cuts[below(i + 1)] : below(total + 1));
  std::ranges::sort(cuts);
  return {cuts[rank()], cuts[rank() + 1] - cuts[rank()]};
}

index_range even_share(std::int64_t total) {
  const std::int64_t first = total * rank() / ranks();
  return {first, (total * (rank() + 1) / ranks()) - first};
}

void triples::add(std::int64_t row, std::int64_t column, std::complex<double> value) {
  rows.push_back(row);
  columns.push_back(column);
  values.push_back(value);
}

triples triples::block(index_range kept) const {
  triples result{.shape = {kept.count, shape[1]}, .is_complex = is_complex};
  for (std::size_t e = 0; e < values.size(); ++e) {
    if (kept.contains(rows[e])) result.add(rows[e] - kept.first, columns[e], values[e]);
  }
  return result;
}

triples::operator coo_view() const {
  const const_view real_parts(values.data(), dtype::f64, {std::ssize(values)}, {2});
  return {shape, is_complex ? const_view(values) : real_parts, rows, columns};
}

triples banded(dice& from, const dims& shape, std::int64_t reach, std::int64_t count) {
  triples result{shape};
  for (std::int64_t row = 0; row < shape[0] && shape[1] > 0; ++row) {
    for (std::int64_t left = from.below(count + 1); left > 0; --left) {
      const std::int64_t column = (row * shape[1] / shape[0]) + from.below((2 * reach) + 1) - reach;
      if (column >= 0 && column < shape[1]) result.add(row, column, {from.normal(), from.normal()});
    }
  }
  return result;
}

triples chain(std::int64_t size) {
  triples result{{size, size}};
  for (std::int64_t row = 0; row < size; ++row) {
    for (std::int64_t j = std::max<std::int64_t>(row - 1, 0); j < std::min(row + 2, size); ++j) {
      result.add(row, j, 1);
    }
  }
  return result;
}

array random_array(dice& from, dtype type, const dims& shape, bool whole) {
  array wide(is_complex(type) ? dtype::cf64 : dtype::f64, shape);
  for (double& each :
       std::span(static_cast<double*>(wide.data()), wide.nbytes() / sizeof(double))) {
    each = whole ? static_cast<double>(from.below(9) - 4) : from.normal();
  }
  return convert(wide, type);
}

testing::AssertionResult same_bits(const const_view& got, const const_view& wanted) {
  if (got.dtype() != wanted.dtype() || got.shape() != wanted.shape()) {
    return testing::AssertionFailure()
           << to_string(got.shape()) << " " << name(got.dtype()) << " is not "
           << to_string(wanted.shape()) << " " << name(wanted.dtype());
  }
  const array left = convert(to(got, device{}), dtype::cf64);
  const array right = convert(wanted, dtype::cf64);
  const auto same = [](double x, double y) {
    return (x == y && std::signbit(x) == std::signbit(y)) || (std::isnan(x) && std::isnan(y));
  };
  for (std::int64_t i = 0; i < left.size(); ++i) {
    const auto x = left.elements<std::complex<double>>()[i];
    const auto y = right.elements<std::complex<double>>()[i];
    if (same(x.real(), y.real()) && same(x.imag(), y.imag())) continue;
    return testing::AssertionFailure() << "element " << i << " is " << x << ", not " << y;
  }
  return testing::AssertionSuccess();
}

}  // namespace mezzo::test
