// Runs a checked product: exchanges the halo a panel at a time, and multiplies the parts.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include <mezzo/array.hpp>
#include <mezzo/matmul_options.hpp>

#include "mpi/plan.hpp"
#include "mpi/team.hpp"

namespace mezzo::mpi {

/// What outlasts a product. Fresh memory would have to be faulted in, and registered with the
/// network, each time.
struct workspace {
  std::int64_t budget;
  std::int64_t bytes_sent = 0;
  std::optional<array> on_host = std::nullopt;
  std::optional<array> on_device = std::nullopt;

  [[nodiscard]] std::int64_t nbytes() const {
    return (on_host ? on_host->nbytes() : 0) + (on_device ? on_device->nbytes() : 0);
  }
};

struct product {
  const plan& a;
  bool conjugate_a;
  const_view b;  ///< Both are matrices.
  view c;
  const matmul_options& options;
};

/// Collective. Nothing is written unless the ranks agree on the terms.
void multiply(const team& ranks, const product& wanted, terms said, workspace& room);

}  // namespace mezzo::mpi
