// What a device holds of a sparse matrix. Each part is for one orientation.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <mezzo/dtype.hpp>

#include "core/lazy.hpp"
#include "core/queue.hpp"
#include "sparse/pattern.hpp"
#include "sparse/runs.hpp"
#include "sparse/values.hpp"

namespace mezzo::sparse {

/// Elements in a device's memory. There is no memory if there are none.
template <class T>
struct resident {
  core::device_memory memory = nullptr;
  std::int64_t size = 0;

  [[nodiscard]] const T* data() const { return reinterpret_cast<const T*>(memory.get()); }
  [[nodiscard]] std::int64_t nbytes() const { return size * std::int64_t{sizeof(T)}; }
};

struct resident_plan {
  resident<run> runs;
  std::vector<resident<join>> passes;
  std::int64_t slots;
  resident<index> column_indices;  ///< In CSR order.

  [[nodiscard]] std::int64_t nbytes() const;
};

/// As `values`.
struct resident_values {
  dtype type;
  resident<std::byte> stored;
  resident<std::uint8_t> factors = {};
  /// These two are present only if some entry is extreme.
  resident<std::int16_t> row_exponents = {};
  resident<std::int16_t> column_exponents = {};
  /// The work that writes them, if any is still queued.
  std::shared_ptr<const core::marker> ready = nullptr;

  [[nodiscard]] bool has_extremes() const { return row_exponents.size > 0; }
  [[nodiscard]] std::int64_t nbytes() const {
    return stored.nbytes() + factors.nbytes() + row_exponents.nbytes() + column_exponents.nbytes();
  }
};

resident_values upload(const values& given, const core::queue& device);

/// A pattern on one device. Each part is uploaded when it is first needed.
class resident_pattern {
 public:
  const resident_plan& planned(const pattern& places, bool transposed,
                               const core::queue& device) const;

  /// For each entry, its position in the other orientation. There must be under 2^32.
  const resident<index>& sources(const pattern& places, bool transposed,
                                 const core::queue& device) const;

  /// Why the queue cannot use what has been uploaded, if it cannot.
  [[nodiscard]] std::string fault_for(const core::queue& device) const;

  [[nodiscard]] std::int64_t nbytes() const;

 private:
  std::array<core::lazy<resident_plan>, 2> plans_;
  std::array<core::lazy<resident<index>>, 2> sources_;
};

/// The sparse operand of a product on a device.
struct resident_matrix {
  const resident_plan& plan;
  const resident_values& values;
  /// Null, unless the values are in the other orientation's order. They then have no scales.
  const resident<index>* sources;
};

}  // namespace mezzo::sparse
