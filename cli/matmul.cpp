// mezzo matmul
#include <chrono>
#include <functional>
#include <utility>

#include <mezzo/mezzo.hpp>

#include "commands.hpp"
#include "losses.hpp"
#include "operand.hpp"
#include "product_checks.hpp"
#include "product_report.hpp"
#include "product_request.hpp"
#include "terminal.hpp"

namespace mezzo::cli {
namespace {

double seconds_taken(const std::function<void()>& step) {
  const auto start = std::chrono::steady_clock::now();
  step();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

array multiply(const operand& a, const operand& b, const matmul_options& options) {
  if (a.facts().sparse) return matmul(a.sparse(), b.dense(), options);
  return b.facts().sparse ? matmul(a.dense(), b.sparse(), options)
                          : matmul(a.dense(), b.dense(), options);
}

}  // namespace

void run_matmul(const matmul_arguments& arguments) {
  const product_request request(arguments);
  operand a(request.first_operand(), request);
  operand b(request.second_operand(), request);
  request.check_shapes(a.facts(), b.facts());
  product_outcome outcome;
  for (operand* each : {&a, &b}) {
    const double taken = seconds_taken([&] { each->store(request); });
    if (each->facts().sparse) outcome.planning_seconds = taken;
  }
  outcome.type = request.checked_result_type(a.facts(), b.facts());
  if (const dims left = a.facts().shape, right = b.facts().shape;
      left.size() <= 2 && right.size() <= 2) {
    check_result_fits({left.size() == 2 ? left[0] : 1, right.size() == 2 ? right[1] : 1},
                      outcome.type);
  }

  const device where = request.storage.device.value_or(device{});
  matmul_options options = request.options;
  options.report = &outcome.ran;
  array result(dtype::f32, {0});
  const auto run = [&] {
    explaining_overflow(outcome.type, [&] {
      result = multiply(a, b, options);
      synchronize(where);
    });
  };
  // A GPU's first call loads kernels and libraries, which takes far longer than most products.
  if (!where.is_host()) {
    run();
    result = array(dtype::f32, {0});
  }
  outcome.seconds = seconds_taken(run);
  result = on_host(std::move(result));
  const tally found = tally_of(result);
  check_result(request, a.facts(), b.facts(), outcome.type, found, [&](dtype wider) {
    matmul_options again = request.options;
    again.dtype = wider;
    return tally_of(on_host(multiply(a, b, again)));
  });
  if (arguments.output) write(*arguments.output, result, progress_bar("writing").reporter());
  outcome.shape = result.shape();
  outcome.not_finite = found.not_finite;
  print_report(request, a.facts(), b.facts(), outcome);
}

}  // namespace mezzo::cli
