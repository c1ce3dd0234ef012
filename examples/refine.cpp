// Solves a symmetric positive definite system to f64 accuracy by iterative refinement. Conjugate
// gradients on a narrow copy of the matrix find each correction, and residuals are taken in f64.
//
// usage: refine MATRIX.mtx
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <exception>
#include <functional>
#include <iostream>
#include <limits>
#include <stdexcept>
#include <vector>

#include <mezzo/mezzo.hpp>

namespace {

using mezzo::dtype;
using reals = std::vector<double>;

/// For the residual's norm, relative to that of the right-hand side.
constexpr double tolerance = 1e-13;
constexpr int most_products = 20'000;

/// Preconditioned conjugate gradients from zero, until the residual has shrunk by `reduction`.
/// Returns the count of products.
template <class Real>
int conjugate_gradients(const mezzo::sparse_matrix& a, const std::vector<Real>& inverse_diagonal,
                        std::vector<Real> r, std::vector<Real>& x, double reduction, int limit) {
  std::vector<Real> z(r.size());
  std::vector<Real> p(r.size());
  std::vector<Real> q(r.size());
  x.assign(r.size(), 0);
  const double goal = reduction * mezzo::nrm2(r);
  double previous = 1;
  int products = 0;
  for (; products < limit && mezzo::nrm2(r) > goal; ++products) {
    std::ranges::transform(r, inverse_diagonal, z.begin(), std::multiplies{});
    const double rho = mezzo::dot(r, z);
    const auto kept = static_cast<Real>(rho / previous);
    std::ranges::transform(z, p, p.begin(),
                           [&](Real fresh, Real old) { return fresh + (kept * old); });
    mezzo::matmul(a, p, q);
    const double curvature = mezzo::dot(p, q);
    if (curvature <= 0) return products + 1;  // Rounding has left the copy indefinite.
    mezzo::axpy(rho / curvature, p, x);
    mezzo::axpy(-rho / curvature, q, r);
    previous = rho;
  }
  return products;
}

struct outcome {
  int corrections = 0;
  int products = 0;
  double residual = 1;
};

/// Stops at the tolerance, or when a correction no longer halves the residual.
template <class Real>
outcome refine(const mezzo::sparse_matrix& exact, const mezzo::sparse_matrix& copy,
               const reals& inverse_diagonal, const reals& b, double reduction) {
  const std::vector<Real> preconditioner(inverse_diagonal.begin(), inverse_diagonal.end());
  const double size = mezzo::nrm2(b);
  reals x(b.size());
  reals r = b;
  std::vector<Real> correction;
  outcome done;
  for (double before = std::numeric_limits<double>::infinity();
       done.residual > tolerance && done.residual < before / 2; ++done.corrections) {
    before = done.residual;
    mezzo::scal(1 / (before * size), r);  // So that it stays within the range of Real.
    done.products += conjugate_gradients<Real>(
        copy, preconditioner, {r.begin(), r.end()}, correction,
        std::max(reduction, tolerance / before / 2), most_products - done.products);
    mezzo::axpy(before * size, correction, x);
    r = b;
    mezzo::matmul(exact, x, r, {.alpha = -1, .beta = 1});
    done.products += 1;
    done.residual = mezzo::nrm2(r) / size;
  }
  return done;
}

reals inverse_of_diagonal(const mezzo::csr_matrix& a) {
  const auto offsets = a.row_offsets.elements<std::int32_t>();
  reals result(a.shape[0]);
  for (std::int32_t row = 0; row < a.shape[0]; ++row) {
    for (std::int32_t e = offsets[row]; e < offsets[row + 1]; ++e) {
      if (a.column_indices.elements<std::int32_t>()[e] == row)
        result[row] = 1 / a.values.elements<double>()[e];
    }
    if (result[row] <= 0) throw std::runtime_error("the matrix is not positive definite");
  }
  return result;
}

/// The least of several runs.
template <class Work>
double milliseconds(const Work& work) {
  using clock = std::chrono::steady_clock;
  const auto deadline = clock::now() + std::chrono::milliseconds(500);
  std::chrono::duration<double, std::milli> least = std::chrono::hours(1);
  while (clock::now() < deadline) {
    const auto start = clock::now();
    work();
    least = std::min<decltype(least)>(least, clock::now() - start);
  }
  return least.count();
}

void compare(const char* path) {
  const auto exact =
      coalesce(mezzo::sparse_matrix(mezzo::read_sparse(path), {.dtype = dtype::f64}));
  const mezzo::csr_matrix arrays = to_csr(exact);
  const reals inverse_diagonal = inverse_of_diagonal(arrays);
  reals solution(exact.columns());
  for (double i = 0; double& each : solution) each = std::sin(++i);
  reals b(exact.rows());
  mezzo::matmul(exact, solution, b);

  fmt::print("inner type  corrections  products  residual  copy (ms)  solve (ms)\n");
  for (const dtype type : {dtype::f64, dtype::f32, dtype::f16}) {
    mezzo::sparse_matrix copy = exact;
    const double copying = type == dtype::f64 ? 0 : milliseconds([&] {
      copy = exact.with_values(arrays.values, {.dtype = type});
    });
    outcome done;
    // An inner solve gains nothing by going far below the error in its matrix.
    const double solving = milliseconds([&] {
      done = type == dtype::f64 ? refine<double>(exact, copy, inverse_diagonal, b, 0)
                                : refine<float>(exact, copy, inverse_diagonal, b,
                                                type == dtype::f32 ? 1e-5 : 1e-3);
    });
    fmt::print("{:10}  {:11}  {:8}  {:8.1e}  {:9.1f}  {:10.1f}{}\n",
               fmt::format("{}{}", name(type), copy.scaled() ? " scaled" : ""), done.corrections,
               done.products, done.residual, copying, solving,
               done.residual <= tolerance ? "" : "  did not converge");
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: refine MATRIX.mtx\n";
    return 2;
  }
  try {
    compare(argv[1]);
  } catch (const std::exception& e) {
    std::cerr << "refine: " << e.what() << '\n';
    return 1;
  }
}
