// What the API's own files see of a sparse_matrix.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <utility>

#include <mezzo/sparse_matrix.hpp>

#include "core/lazy.hpp"
#include "sparse/assemble.hpp"
#include "sparse/pattern.hpp"
#include "sparse/resident.hpp"
#include "sparse/store.hpp"

namespace mezzo {

/// A matrix's values as the host holds them, for whichever devices it is on.
struct host_values {
  host_values(sparse::stored_values stored, bool replacing)
      : given(std::move(stored)), replaces_values(replacing) {}

  sparse::stored_values given;
  bool replaces_values;
  core::lazy<sparse::values> flipped;
};

struct sparse_matrix::storage {
  /// On the host.
  storage(std::shared_ptr<const sparse::pattern> shared, bool transposed,
          sparse::store_rules chosen, std::shared_ptr<const host_values> values)
      : places(std::move(shared)),
        given_transposed(transposed),
        rules(chosen),
        host(std::move(values)) {}

  std::shared_ptr<const sparse::pattern> places;
  bool given_transposed;  ///< The orientation in which the values came.
  sparse::store_rules rules;
  /// It has only the type if the values came from the device and never left it.
  std::shared_ptr<const host_values> host;

  mezzo::device where;
  std::shared_ptr<const sparse::resident_pattern> resident_places;
  std::optional<sparse::resident_values> only_on_device;
  std::array<core::lazy<sparse::resident_values>, 2> uploaded;
};

/// Each of these is for the matrix's own orientation, and builds it if this is its first use.
struct sparse_access {
  static sparse_matrix make(const sparse::assembly& input, dtype type, device where,
                            const sparse_options& options, const row_block* block);

  static const sparse::plan& plan(const sparse_matrix& a) {
    return a.storage_->places->planned(a.transposed_);
  }
  /// On the host. Ask for these before the plan, and one transposition serves both.
  static const sparse::values& values(const sparse_matrix& a);
  static sparse::scales scales(const sparse_matrix& a);

  /// On the matrix's device, which is not the host.
  static const sparse::resident_plan& resident_plan(const sparse_matrix& a);
  static sparse::resident_matrix resident(const sparse_matrix& a);

  /// `places` is null, or the pattern as that device already holds it.
  static sparse_matrix moved(const sparse_matrix& a, device where,
                             std::shared_ptr<const sparse::resident_pattern> places = nullptr);

  /// The pattern of `a` with values that are on its device, and in the type to store.
  static sparse_matrix with_resident_values(const sparse_matrix& a, const const_view& values,
                                            sparse::store_rules rules);

  /// Empty unless the values came from the device and never left it.
  static const_view values_only_on_device(const sparse_matrix& a) {
    const auto& values = a.storage_->only_on_device;
    if (!values) return {};
    return {values->stored.data(), values->type, {a.nnz()}, {1}, a.device()};
  }

  static void flip(sparse_matrix& a) { a.transposed_ = !a.transposed_; }
  static void conjugate(sparse_matrix& a) { a.conjugated_ = !a.conjugated_; }
  static bool is_conjugated(const sparse_matrix& a) { return a.conjugated_; }

 private:
  static sparse_matrix brought_home(const sparse_matrix& a);
};

}  // namespace mezzo
