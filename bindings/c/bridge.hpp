// Turns C's arguments into C++'s, and exceptions into statuses.
#pragma once

#include <algorithm>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include <mezzo/array.hpp>
#include <mezzo/matmul_options.hpp>
#include <mezzo/progress.hpp>
#include <mezzo/sparse_matrix.hpp>

#include "mezzo.h"

struct mezzo_array {
  explicit mezzo_array(mezzo::array given);

  mezzo::array held;
  mezzo_view view;
};

struct mezzo_sparse {
  mezzo::sparse_matrix held;
};

namespace mezzo::c {

/// Call in a catch block. Saves the exception's message, and returns the matching status.
mezzo_status failure(const char* function) noexcept;

template <class Work>
mezzo_status guarded(const Work& work, const char* function = __builtin_FUNCTION()) noexcept {
  try {
    work();
    return MEZZO_OK;
  } catch (...) {
    return failure(function);
  }
}

/// An invalid call of a C function. The function's name is prefixed to the message.
struct misuse : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A progress function has returned false.
struct cancellation : std::exception {};

template <class T>
T& at(T* pointer, const char* argument) {
  if (pointer == nullptr) throw misuse(std::string(argument) + " is null");
  return *pointer;
}

/// Dereferences a pointer argument. Throws `misuse`, naming the argument, if it is null.
#define MEZZO_AT(pointer) ::mezzo::c::at(pointer, #pointer)
#define MEZZO_VIEW(pointer) ::mezzo::c::view_of(MEZZO_AT(pointer))

/// Copies text to a thread-local buffer, which is valid until this thread's next call of
/// `thread_local_copy`.
const char* thread_local_copy(std::string_view text);

/// Stores what `work` returns in `*result`. A null `result` is an error.
template <class Result, class Work>
mezzo_status return_value(Result* result, const Work& work,
                          const char* function = __builtin_FUNCTION()) noexcept {
  return guarded(
      [&] {
        Result& place = at(result, "the result");
        place = work();
      },
      function);
}

/// Like `return_value`, but wraps the result in a new handle.
template <class Handle, class Work>
mezzo_status return_handle(Handle** made, const Work& work,
                           const char* function = __builtin_FUNCTION()) noexcept {
  // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): `return_value` catches it.
  return return_value(made, [&] { return new Handle{work()}; }, function);
}

/// Converts `code` to an enumerator, after checking that it is from zero to `last`.
template <class Enum>
Enum enumerator(std::int32_t code, Enum last, const char* argument) {
  if (code < 0 || code > static_cast<int>(last)) {
    throw misuse(argument + (" is " + std::to_string(code)) +
                 ", which is not one of its constants");
  }
  return static_cast<Enum>(code);
}

inline dtype dtype_from(mezzo_dtype code) {
  return enumerator(code, static_cast<dtype>(detail::dtype_count - 1), "a dtype");
}
inline std::optional<dtype> dtype_or_default(mezzo_dtype code) {
  return code == MEZZO_DEFAULT ? std::nullopt : std::optional(dtype_from(code));
}
/// The C++ library validates the kind.
inline device device_from(mezzo_device where) {
  const auto kind = enumerator<std::uint8_t>(where.kind, UINT8_MAX, "a device's kind");
  return {device_kind{kind}, where.index};
}
inline std::complex<double> number_from(mezzo_complex z) { return {z.re, z.im}; }

inline mezzo_device to_c(device where) {
  return {static_cast<std::int32_t>(where.kind), where.index};
}
inline mezzo_complex to_c(std::complex<double> z) { return {z.real(), z.imag()}; }
mezzo_view to_c(const const_view& x);

dims dims_from(std::int32_t rank, const std::int64_t* sizes);
view view_of(const mezzo_view& x);
inline std::optional<view> view_or_none(const mezzo_view* x) {
  return x != nullptr ? std::optional(view_of(*x)) : std::nullopt;
}
progress_function progress_from(const mezzo_progress* progress);

/// `count` items, where the pointer may be null if there are none.
template <class T>
std::span<T> list_of(T* items, std::size_t count, const char* argument) {
  return {count == 0 ? items : &at(items, argument), count};
}

/// Calls `act` with a csr_view or a coo_view.
template <class Act>
auto with_entries(const mezzo_entries& given, const Act& act) {
  const dims shape{given.shape[0], given.shape[1]};
  const view values = view_of(given.values);
  if (given.compressed)
    return act(csr_view{shape, values, view_of(given.columns), view_of(given.rows)});
  return act(coo_view{shape, values, view_of(given.rows), view_of(given.columns)});
}

/// For a struct that starts with its size, the number of bytes that both the caller's version and
/// this version have. A new member must therefore start beyond any trailing padding.
std::size_t shared_size(std::size_t given, std::size_t known);

/// Reads versioned options. Members that an older caller lacks keep their defaults. A newer
/// caller's struct is accepted if all the members unknown here are zero.
template <class Options>
Options options_or(const Options* given, Options defaults) {
  if (given == nullptr) return defaults;
  const std::size_t size = shared_size(given->size, sizeof(Options));
  const auto later = std::span(reinterpret_cast<const char*>(given), given->size).subspan(size);
  if (std::ranges::any_of(later, [](char byte) { return byte != 0; })) {
    throw misuse("the options set a member that this version of Mezzo lacks");
  }
  std::memcpy(&defaults, given, size);
  return defaults;
}

/// Fills in a struct that starts with its size, and sets `size` to the number of bytes written.
template <class Info, class Work>
mezzo_status return_struct(Info* info, const Work& work,
                           const char* function = __builtin_FUNCTION()) noexcept {
  return guarded(
      [&] {
        const std::size_t size = shared_size(at(info, "the result").size, sizeof(Info));
        Info filled = work();
        filled.size = size;
        std::memcpy(info, &filled, size);
      },
      function);
}

sparse_options sparse_options_from(const mezzo_sparse_options* given);

/// Converts a product's options. The destructor copies the report back to the C caller.
class product_options {
 public:
  explicit product_options(const mezzo_matmul_options* given);
  product_options(const product_options&) = delete;
  product_options& operator=(const product_options&) = delete;
  ~product_options();

  operator const matmul_options&() const { return options_; }

 private:
  matmul_options options_;
  matmul_report report_;
  mezzo_report* wanted_ = nullptr;
};

}  // namespace mezzo::c
