#include "bridge.hpp"

#include <array>
#include <cstdio>
#include <new>

namespace mezzo::c {
namespace {

static_assert(MEZZO_MAX_RANK == dims::max_rank);

thread_local std::string message;
thread_local const char* last_message = "";

mezzo_status note(mezzo_status status, const char* function, const char* text) noexcept {
  try {
    message = function == nullptr ? text : function + (": " + std::string(text));
    last_message = message.c_str();
  } catch (const std::bad_alloc&) {
    last_message = "out of memory";
  }
  return status;
}

}  // namespace

mezzo_status failure(const char* function) noexcept {
  constexpr std::array statuses{MEZZO_VALUE_ERROR, MEZZO_TYPE_ERROR, MEZZO_MEMORY_ERROR,
                                MEZZO_SYSTEM_ERROR};
  try {
    throw;
  } catch (const error& e) {
    return note(statuses[static_cast<int>(e.kind())], nullptr, e.what());
  } catch (const misuse& e) {
    return note(MEZZO_VALUE_ERROR, function, e.what());
  } catch (const cancellation&) {
    return note(MEZZO_CANCELLED, function, "the progress function stopped it");
  } catch (const std::bad_alloc&) {
    return note(MEZZO_MEMORY_ERROR, function, "out of memory");
  } catch (const std::exception& e) {
    return note(MEZZO_SYSTEM_ERROR, function, e.what());
  } catch (...) {
    return note(MEZZO_SYSTEM_ERROR, function, "a callback threw an exception");
  }
}

const char* thread_local_copy(std::string_view text) {
  thread_local std::string last;
  last = text;
  return last.c_str();
}

mezzo_view to_c(const const_view& x) {
  mezzo_view result{const_cast<void*>(x.data()),
                    static_cast<mezzo_dtype>(x.dtype()),
                    x.rank(),
                    to_c(x.device()),
                    {},
                    {},
                    x.is_conjugated()};
  std::ranges::copy(x.shape(), result.shape);
  std::ranges::copy(x.strides(), result.strides);
  return result;
}

dims dims_from(std::int32_t rank, const std::int64_t* sizes) {
  if (rank < 0 || rank > dims::max_rank) {
    throw misuse("a rank is " + std::to_string(rank) + " but must be from 0 to 8");
  }
  dims result;
  for (const std::int64_t size : list_of(sizes, rank, "shape")) result.push_back(size);
  return result;
}

view view_of(const mezzo_view& x) {
  const view result(x.data, dtype_from(x.dtype), dims_from(x.rank, x.shape),
                    dims_from(x.rank, x.strides), device_from(x.device));
  return x.conjugated ? conjugated(result) : result;
}

progress_function progress_from(const mezzo_progress* progress) {
  if (progress == nullptr || progress->report == nullptr) return nullptr;
  return [given = *progress](double share) {
    if (!given.report(share, given.context)) throw cancellation{};
  };
}

std::size_t shared_size(std::size_t given, std::size_t known) {
  constexpr std::size_t most = 4096;
  if (given > sizeof given && given <= most && given % sizeof given == 0)
    return std::min(given, known);
  throw misuse("a struct gives its size as " + std::to_string(given) + ", not " +
               std::to_string(known) + "; set that first, as the macros for options do");
}

sparse_options sparse_options_from(const mezzo_sparse_options* given) {
  const auto from = options_or(given, mezzo_sparse_options MEZZO_SPARSE_OPTIONS);
  sparse_options options{dtype_or_default(from.dtype)};
  if (from.device != nullptr) options.device = device_from(*from.device);
  if (from.scaling != MEZZO_DEFAULT)
    options.scaling = enumerator(from.scaling, scaling::none, "scaling");
  if (from.row_scales != nullptr) options.row_scales = view_of(*from.row_scales);
  if (from.column_scales != nullptr) options.column_scales = view_of(*from.column_scales);
  if (from.allow_underflow != MEZZO_DEFAULT) options.allow_underflow = from.allow_underflow != 0;
  if (from.repeats != MEZZO_DEFAULT)
    options.repeats = enumerator(from.repeats, repeats::keep, "repeats");
  if (from.layout != nullptr) options.layout = from.layout;
  return options;
}

product_options::product_options(const mezzo_matmul_options* given) {
  const auto from = options_or(given, mezzo_matmul_options MEZZO_MATMUL_OPTIONS);
  options_ = {.alpha = number_from(from.alpha),
              .beta = number_from(from.beta),
              .compute = enumerator(from.compute, compute::fast_fp8, "compute"),
              .reproducible = from.reproducible,
              .reduce = enumerator(from.reduce, aggregation::min, "reduce"),
              .winners = view_or_none(from.winners),
              .bias = view_or_none(from.bias),
              .activation = enumerator(from.activation, activation::relu, "activation"),
              .report = from.report != nullptr ? &report_ : nullptr,
              .refuse_overflow = from.refuse_overflow != 0};
  wanted_ = from.report;
}

product_options::~product_options() {
  if (wanted_ == nullptr || report_.kernel.empty()) return;
  std::snprintf(wanted_->kernel, sizeof wanted_->kernel, "%s", report_.kernel.c_str());
  wanted_->threads = report_.threads;
}

}  // namespace mezzo::c

mezzo_array::mezzo_array(mezzo::array given) : held(std::move(given)), view(mezzo::c::to_c(held)) {}

const char* mezzo_error_message() { return mezzo::c::last_message; }
