// The dense BLAS.
#include <deque>
#include <vector>

#include <mezzo/blas.hpp>

#include "bridge.hpp"

using namespace mezzo;
using namespace mezzo::c;

mezzo_status mezzo_matmul(const mezzo_view* a, const mezzo_view* b, const mezzo_view* c,
                          const mezzo_matmul_options* options) {
  return guarded(
      [&] { matmul(MEZZO_VIEW(a), MEZZO_VIEW(b), MEZZO_VIEW(c), product_options(options)); });
}

mezzo_status mezzo_matmul_each(const mezzo_product* products, size_t count) {
  return guarded([&] {
    std::deque<product_options> options;
    std::vector<product> all;
    for (const auto& [a, b, c, how] : list_of(products, count, "products")) {
      all.push_back({MEZZO_VIEW(a), MEZZO_VIEW(b), MEZZO_VIEW(c), options.emplace_back(how)});
    }
    matmul(all);
  });
}

mezzo_status mezzo_allocate_product(const mezzo_view* a, const mezzo_view* b, mezzo_dtype type,
                                    mezzo_array** made) {
  return return_handle(made, [&] {
    return allocate_product(MEZZO_VIEW(a), MEZZO_VIEW(b), {.dtype = dtype_or_default(type)});
  });
}

mezzo_status mezzo_syrk(const mezzo_view* a, const mezzo_view* c, int32_t triangle,
                        const mezzo_matmul_options* options) {
  return guarded([&] {
    syrk(MEZZO_VIEW(a), MEZZO_VIEW(c), enumerator(triangle, triangle::upper, "triangle"),
         product_options(options));
  });
}

mezzo_status mezzo_herk(const mezzo_view* a, const mezzo_view* c, int32_t triangle,
                        const mezzo_matmul_options* options) {
  return guarded([&] {
    herk(MEZZO_VIEW(a), MEZZO_VIEW(c), enumerator(triangle, triangle::upper, "triangle"),
         product_options(options));
  });
}

mezzo_status mezzo_dot(const mezzo_view* x, const mezzo_view* y, mezzo_complex* sum) {
  return return_value(
      sum, [&] { return to_c(dot<std::complex<double>>(MEZZO_VIEW(x), MEZZO_VIEW(y))); });
}

mezzo_status mezzo_dotc(const mezzo_view* x, const mezzo_view* y, mezzo_complex* sum) {
  return return_value(
      sum, [&] { return to_c(dotc<std::complex<double>>(MEZZO_VIEW(x), MEZZO_VIEW(y))); });
}

mezzo_status mezzo_nrm2(const mezzo_view* x, double* norm) {
  return return_value(norm, [&] { return nrm2(MEZZO_VIEW(x)); });
}

mezzo_status mezzo_asum(const mezzo_view* x, double* sum) {
  return return_value(sum, [&] { return asum(MEZZO_VIEW(x)); });
}

mezzo_status mezzo_iamax(const mezzo_view* x, int64_t* index) {
  return return_value(index, [&] { return iamax(MEZZO_VIEW(x)); });
}

mezzo_status mezzo_iamin(const mezzo_view* x, int64_t* index) {
  return return_value(index, [&] { return iamin(MEZZO_VIEW(x)); });
}

mezzo_status mezzo_axpy(mezzo_complex alpha, const mezzo_view* x, const mezzo_view* y) {
  return guarded([&] { axpy(number_from(alpha), MEZZO_VIEW(x), MEZZO_VIEW(y)); });
}

mezzo_status mezzo_scal(mezzo_complex alpha, const mezzo_view* x) {
  return guarded([&] { scal(number_from(alpha), MEZZO_VIEW(x)); });
}

mezzo_status mezzo_swap(const mezzo_view* x, const mezzo_view* y) {
  return guarded([&] { mezzo::swap(MEZZO_VIEW(x), MEZZO_VIEW(y)); });
}

mezzo_status mezzo_rot(const mezzo_view* x, const mezzo_view* y, double c, mezzo_complex s) {
  return guarded([&] { rot(MEZZO_VIEW(x), MEZZO_VIEW(y), c, number_from(s)); });
}

mezzo_status mezzo_rotm(const mezzo_view* x, const mezzo_view* y, const double h[5]) {
  return guarded(
      [&] { rotm(MEZZO_VIEW(x), MEZZO_VIEW(y), {MEZZO_AT(h), h[1], h[2], h[3], h[4]}); });
}

mezzo_status mezzo_rotg(double a, double b, mezzo_rotation* rotation) {
  return return_value(rotation, [&] {
    const auto [c, s, r, z] = rotg(a, b);
    return mezzo_rotation{c, s, r, z};
  });
}

mezzo_status mezzo_complex_rotg(mezzo_complex a, mezzo_complex b,
                                mezzo_complex_rotation* rotation) {
  return return_value(rotation, [&] {
    const auto [c, s, r] = rotg(number_from(a), number_from(b));
    return mezzo_complex_rotation{c, to_c(s), to_c(r)};
  });
}

mezzo_status mezzo_rotmg(double d1, double d2, double x1, double y1,
                         mezzo_modified_rotation* rotation) {
  return return_value(rotation, [&] {
    const modified_rotation found = rotmg(d1, d2, x1, y1);
    mezzo_modified_rotation result{found.d1, found.d2, found.x1, {}};
    std::ranges::copy(found.h, result.h);
    return result;
  });
}
