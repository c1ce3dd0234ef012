// Mezzo's operations on host memory, run on the device under test.
//
// For a GPU, all of the memory that the operands span is copied there, gaps and all, to the same
// alignment. The outputs' comes back. So one check serves every device.
#pragma once

#include <complex>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <mezzo/mezzo.hpp>

namespace conformance::tested {

using mezzo::array;
using mezzo::const_view;
using mezzo::matmul_options;
using mezzo::sparse_matrix;
using mezzo::view;

/// The harness sets it.
inline mezzo::device device;

/// Holds copies of some operands on the device.
class staging {
 public:
  staging(const std::vector<const_view>& inputs, const std::vector<view>& outputs);

  [[nodiscard]] const_view operator()(const const_view& v) const;
  [[nodiscard]] view operator()(const view& v) const;

  /// Brings the outputs back, and fails the check if the bytes just round them have changed.
  void finish() const;

 private:
  struct block {
    std::byte* first;
    std::byte* end;
    bool written;
    std::optional<array> copy = std::nullopt;

    [[nodiscard]] std::int64_t lead() const;
  };

  std::vector<block> blocks_;
};

void matmul(const sparse_matrix& a, const const_view& b, const view& c,
            matmul_options options = {});
void matmul(const const_view& a, const sparse_matrix& b, const view& c,
            const matmul_options& options = {});
void matmul(const const_view& a, const const_view& b, const view& c,
            const matmul_options& options = {});
void matmul(std::span<const mezzo::product> products);
array matmul(const sparse_matrix& a, const const_view& b, const matmul_options& options = {});
array matmul(const const_view& a, const sparse_matrix& b, const matmul_options& options = {});
array matmul(const const_view& a, const const_view& b, const matmul_options& options = {});
void syrk(const const_view& a, const view& c, mezzo::triangle part, const matmul_options& options);
void herk(const const_view& a, const view& c, mezzo::triangle part, const matmul_options& options);
void sddmm(const sparse_matrix& a, const const_view& x, const const_view& y, const view& out);
array sddmm(const sparse_matrix& a, const const_view& x, const const_view& y);

void convert(const const_view& from, const view& to, const mezzo::convert_options& options = {});
array convert(const const_view& from, mezzo::dtype type);

std::complex<double> dot(const const_view& x, const const_view& y);
std::complex<double> dotc(const const_view& x, const const_view& y);
double nrm2(const const_view& x);
double asum(const const_view& x);
std::int64_t iamax(const const_view& x);
std::int64_t iamin(const const_view& x);
void axpy(std::complex<double> alpha, const const_view& x, const view& y);
void scal(std::complex<double> alpha, const view& x);
// NOLINTNEXTLINE(performance-noexcept-swap): this is the BLAS routine.
void swap(const view& x, const view& y);
void rot(const view& x, const view& y, double c, std::complex<double> s);
void rotm(const view& x, const view& y, const mezzo::rotm_parameters& h);

}  // namespace conformance::tested
