// An OpenCL buffer that knows what it holds.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include <mezzo/aligned.hpp>
#include <mezzo/array.hpp>
#include <mezzo/opencl.hpp>
#include <mezzo/transfer.hpp>

namespace mezzo {
namespace detail {

/// An OpenCL array's bytes, on the host, until the result is dropped.
MEZZO_API std::shared_ptr<void> map_to_host(const array& bytes, bool writable);

/// Throws unless it is an OpenCL device.
MEZZO_API device checked_opencl(device where);

/// Throws unless the two counts agree.
MEZZO_API void check_item_count(const char* operation, std::size_t given, std::size_t held);

}  // namespace detail

namespace opencl {

/// A buffer's items, on the host. No kernel may use the buffer until this is destroyed, which
/// hands any changes back.
template <class T>
class mapping {
 public:
  mapping(std::shared_ptr<void> memory, std::size_t size)
      : memory_(std::move(memory)), size_(size) {}

  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.get()); }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] T* begin() const { return data(); }
  [[nodiscard]] T* end() const { return data() + size_; }
  T& operator[](std::size_t i) const { return data()[i]; }

 private:
  std::shared_ptr<void> memory_;
  std::size_t size_;
};

/// Numbers or vectors, laid out as OpenCL C has them: a `vec<float, 3>` takes the room of four.
/// Its calls follow the work on the device's current stream, and are done when they return.
template <class T>
  requires element<T> || exactly_vec<T>
class buffer {
 public:
  /// The items are not initialised.
  explicit buffer(std::size_t size, mezzo::device where = first_device)
      : buffer(allocate(size, where)) {}

  explicit buffer(std::span<const T> items, mezzo::device where = first_device)
      : buffer(items.size(), where) {
    upload(items);
  }

  /// Uses the host's memory where it lies, as `mezzo::share` does.
  [[nodiscard]] static buffer sharing(std::span<T> items, mezzo::device where = first_device) {
    return buffer(
        share({items.data(), dtype::u8, shape_for(items.size())}, detail::checked_opencl(where)));
  }

  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(bytes_.shape()[0]); }
  [[nodiscard]] mezzo::device device() const { return bytes_.device(); }

  /// For `clSetKernelArg` and its like.
  [[nodiscard]] cl_mem handle() const { return locate(bytes_).buffer; }

  void upload(std::span<const T> items) {
    detail::check_item_count("upload", items.size(), size());
    transfer({items.data(), dtype::u8, bytes_.shape()}, bytes_);
  }
  void download(std::span<T> items) const {
    detail::check_item_count("download", items.size(), size());
    transfer(bytes_, {items.data(), dtype::u8, bytes_.shape()});
  }
  [[nodiscard]] aligned_vector<T> download() const {
    aligned_vector<T> items(size());
    download(items);
    return items;
  }

  [[nodiscard]] mapping<T> map() { return {detail::map_to_host(bytes_, true), size()}; }
  [[nodiscard]] mapping<const T> map() const {
    return {detail::map_to_host(bytes_, false), size()};
  }

  /// For Mezzo's operations. Vectors make a matrix, with a column for each lane.
  [[nodiscard]] mezzo::view view() { return as_numbers(bytes_.data()); }
  [[nodiscard]] const_view view() const { return as_numbers(bytes_.data()); }
  operator mezzo::view() & { return view(); }
  operator const_view() const { return view(); }

 private:
  explicit buffer(array bytes) : bytes_(std::move(bytes)) {}

  static dims shape_for(std::size_t size) { return {static_cast<std::int64_t>(size), sizeof(T)}; }

  /// Not from a scope's allocator, which might give part of a buffer.
  static array allocate(std::size_t size, mezzo::device where) {
    const stream_scope plain(stream::current(detail::checked_opencl(where)));
    return {dtype::u8, shape_for(size), where};
  }

  template <class Void>
  basic_view<Void> as_numbers(Void* first) const {
    if constexpr (exactly_vec<T>) {
      using lane = typename T::value_type;
      return {first,
              dtype_of<lane>,
              {bytes_.shape()[0], T::width},
              {sizeof(T) / sizeof(lane), 1},
              device()};
    } else {
      return {first, dtype_of<T>, {bytes_.shape()[0]}, {1}, device()};
    }
  }

  array bytes_;
};

}  // namespace opencl
}  // namespace mezzo
