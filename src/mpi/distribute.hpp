// Sends entries to the ranks that own their rows.
#pragma once

#include <optional>
#include <string_view>

#include <mezzo/sparse_matrix.hpp>

#include "mpi/split.hpp"
#include "mpi/team.hpp"

namespace mezzo::mpi {

/// Collective. The entries are on the host, with i64 indices and the whole matrix's rows. Those
/// that arrive have the block's rows, and come in the order of their senders.
coo_matrix send_to_owners(const team& ranks, coo_matrix entries, const split& rows);

/// Collective. The type that the ranks with a say all name, or else `usual`.
dtype agreed_type(const team& ranks, std::string_view operation, std::string_view what,
                  std::optional<dtype> own, dtype usual);

}  // namespace mezzo::mpi
