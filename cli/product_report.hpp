// What matmul says about its operands, its result and its time.
#pragma once

#include <cstdint>
#include <optional>

#include "product_request.hpp"

namespace mezzo::cli {

struct exchange_facts {
  int ranks;
  std::int64_t bytes_sent;
};

struct product_outcome {
  dims shape = {};
  dtype type = dtype::f32;
  std::int64_t not_finite = 0;
  matmul_report ran = {};
  double planning_seconds = 0;
  double seconds = 0;
  std::optional<exchange_facts> exchange = std::nullopt;
};

void print_report(const product_request& request, const operand_facts& a, const operand_facts& b,
                  const product_outcome& outcome);

}  // namespace mezzo::cli
