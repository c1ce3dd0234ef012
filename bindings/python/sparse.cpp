#include "sparse.hpp"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include <optional>
#include <tuple>
#include <utility>

#include <mezzo/mezzo.hpp>

#include "arrays.hpp"
#include "options.hpp"

namespace mezzo::python {
namespace {

using shape_pair = std::pair<std::int64_t, std::int64_t>;

/// The dtype, the device, whether to scale automatically, and the row and column scales.
using given_storage = std::tuple<optional_name, optional_name, std::optional<bool>,
                                 std::optional<typed>, std::optional<typed>>;

/// Holds the scales' memory.
class storage_options {
 public:
  explicit storage_options(const given_storage& given) {
    const auto& [type, where, automatic, rows, columns] = given;
    options_.dtype = parse(type);
    if (where) options_.device = parse_device(*where);
    if (automatic) options_.scaling = *automatic ? scaling::automatic : scaling::none;
    if (rows) options_.row_scales = rows_.emplace(*rows, "sparse: the row scales");
    if (columns) options_.column_scales = columns_.emplace(*columns, "sparse: the column scales");
  }

  operator const sparse_options&() const { return options_; }

 private:
  sparse_options options_;
  std::optional<input> rows_;
  std::optional<input> columns_;
};

/// Both kinds of input are a shape, the values and two arrays of integers.
template <class Input>
sparse_matrix build(shape_pair shape, const typed& values, const typed& first, const typed& second,
                    const given_storage& given) {
  constexpr bool is_csr = std::is_same_v<Input, csr_view>;
  const input numbers(values, "sparse: values");
  const input some(first, is_csr ? "sparse: columns" : "sparse: rows");
  const input others(second, is_csr ? "sparse: offsets" : "sparse: columns");
  const storage_options options(given);
  return unlocked([&] {
    return sparse_matrix(Input{{shape.first, shape.second}, numbers, some, others}, options);
  });
}

sparse_matrix with_values(const sparse_matrix& a, const typed& values, const given_storage& given) {
  const input numbers(values, "with_values: values");
  const storage_options options(given);
  return unlocked([&] { return a.with_values(numbers, options); });
}

std::tuple<new_array, new_array, new_array> take_apart(const sparse_matrix& a, optional_name type,
                                                       bool as_numpy) {
  csr_matrix parts = unlocked([&] { return to_csr(a, parse(type)); });
  return {to_python(std::move(parts.values), as_numpy),
          to_python(std::move(parts.column_indices), as_numpy),
          to_python(std::move(parts.row_offsets), as_numpy)};
}

/// Holds a product's arguments.
class multiplication {
 public:
  multiplication(const typed& dense, bool sparse_first, const given_options& given,
                 const std::optional<typed>& winners)
      : dense_(dense, sparse_first ? "matmul: b" : "matmul: a"),
        sparse_first_(sparse_first),
        options_(parse(given)) {
    if (winners) options_.winners = winners_.emplace(*winners, "matmul: winners");
  }

  [[nodiscard]] auto run(const sparse_matrix& a, const auto&... out) const {
    const nb::gil_scoped_release released;
    return sparse_first_ ? matmul(a, dense_, out..., options_)
                         : matmul(dense_, a, out..., options_);
  }

 private:
  input dense_;
  bool sparse_first_;
  matmul_options options_;
  std::optional<output> winners_;
};

new_array multiply(const sparse_matrix& a, const typed& dense, bool sparse_first,
                   const given_options& given, const std::optional<typed>& winners, bool as_numpy) {
  return to_python(multiplication(dense, sparse_first, given, winners).run(a), as_numpy);
}

void multiply_into(const sparse_matrix& a, const typed& dense, bool sparse_first,
                   const given_options& given, const std::optional<typed>& winners,
                   const typed& out) {
  multiplication(dense, sparse_first, given, winners).run(a, output(out, "matmul: out"));
}

new_array sample(const sparse_matrix& a, const typed& x, const typed& y, optional_name type,
                 bool as_numpy) {
  const input left(x, "sddmm: x");
  const input right(y, "sddmm: y");
  return to_python(unlocked([&] { return sddmm(a, left, right, parse(type)); }), as_numpy);
}

void sample_into(const sparse_matrix& a, const typed& x, const typed& y, optional_name type,
                 const typed& out) {
  const input left(x, "sddmm: x");
  const input right(y, "sddmm: y");
  const output result(out, "sddmm: out");
  check_out_type("sddmm", type, result);
  unlocked([&] { sddmm(a, left, right, result); });
}

}  // namespace

void define_sparse(nb::module_& m) {
  using nb::arg;
  const auto optional = arg().none();
  nb::class_<sparse_matrix>(m, "Matrix")
      .def_prop_ro("shape",
                   [](const sparse_matrix& a) { return shape_pair(a.rows(), a.columns()); })
      .def_prop_ro("dtype", [](const sparse_matrix& a) { return name(a.dtype()); })
      .def_prop_ro("device", [](const sparse_matrix& a) { return name(a.device()); })
      .def_prop_ro("nnz", &sparse_matrix::nnz)
      .def_prop_ro("nbytes", &sparse_matrix::nbytes)
      .def_prop_ro("underflows", &sparse_matrix::underflows)
      .def_prop_ro("degraded", &sparse_matrix::degraded)
      .def_prop_ro("scaled", &sparse_matrix::scaled)
      .def_prop_ro("may_scale",
                   [](const sparse_matrix& a) { return a.scaling() == scaling::automatic; })
      .def("row_scales", [](const sparse_matrix& a) { return to_python(a.row_scales(), true); })
      .def("column_scales",
           [](const sparse_matrix& a) { return to_python(a.column_scales(), true); })
      .def("transposed", [](const sparse_matrix& a) { return transposed(a); })
      .def("conjugated", [](const sparse_matrix& a) { return conjugated(a); })
      .def("to",
           [](const sparse_matrix& a, std::string_view where) {
             return unlocked([&] { return to(a, parse_device(where)); });
           })
      .def("with_values", with_values)
      .def("to_csr", take_apart, optional, arg())
      .def("multiply", multiply, arg(), arg(), arg(), optional, arg())
      .def("multiply_into", multiply_into, arg(), arg(), arg(), optional, arg())
      .def("sample", sample, arg(), arg(), optional, arg())
      .def("sample_into", sample_into, arg(), arg(), optional, arg());
  m.def("from_csr", build<csr_view>);
  m.def("from_coo", build<coo_view>);
}

}  // namespace mezzo::python
