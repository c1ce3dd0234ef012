// Types, the build, the processor and the devices.
#include <functional>
#include <iterator>

#include <mezzo/runtime.hpp>
#include <mezzo/stream.hpp>

#include "bridge.hpp"

using namespace mezzo;
using namespace mezzo::c;

namespace {

template <class Items, class Text>
const char* listed(const Items& items, std::size_t position, const Text& text_of) {
  return position < items.size() ? thread_local_copy(text_of(items[position])) : nullptr;
}

}  // namespace

mezzo_status mezzo_dtype_name(mezzo_dtype type, const char** name) {
  return return_value(name, [&] { return thread_local_copy(mezzo::name(dtype_from(type))); });
}

mezzo_status mezzo_parse_dtype(const char* text, mezzo_dtype* type) {
  return return_value(type, [&] { return static_cast<mezzo_dtype>(parse_dtype(&MEZZO_AT(text))); });
}

mezzo_status mezzo_size_of(mezzo_dtype type, int64_t* bytes) {
  return return_value(bytes, [&] { return size_of(dtype_from(type)); });
}

mezzo_status mezzo_result_type(mezzo_dtype a, mezzo_dtype b, mezzo_dtype* type) {
  return return_value(
      type, [&] { return static_cast<mezzo_dtype>(result_type(dtype_from(a), dtype_from(b))); });
}

// NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is a literal.
const char* mezzo_version() { return version().data(); }

int32_t mezzo_num_threads() { return num_threads(); }

mezzo_status mezzo_set_num_threads(int32_t count) {
  return guarded([&] { set_num_threads(count); });
}

mezzo_status mezzo_instruction_sets(size_t position, const char** name) {
  return return_value(name, [&] { return listed(instruction_sets(), position, std::identity()); });
}

mezzo_status mezzo_instruction_set(const char** name) {
  return return_value(name, [] { return thread_local_copy(instruction_set()); });
}

mezzo_status mezzo_set_instruction_set(const char* name) {
  return guarded([&] { set_instruction_set(&MEZZO_AT(name)); });
}

mezzo_status mezzo_devices(size_t position, const char** name) {
  return return_value(name, [&] {
    return listed(devices(), position, [](device each) { return mezzo::name(each); });
  });
}

mezzo_status mezzo_absent_devices(size_t position, const char** kind_and_reason) {
  return return_value(kind_and_reason, [&] {
    return listed(absent_devices(), position,
                  [](const absent_device& each) { return each.kind + ": " + each.reason; });
  });
}

mezzo_status mezzo_parse_device(const char* text, mezzo_device* where) {
  return return_value(where, [&] { return to_c(parse_device(&MEZZO_AT(text))); });
}

mezzo_status mezzo_device_name(mezzo_device where, const char** name) {
  return return_value(name, [&] { return thread_local_copy(mezzo::name(device_from(where))); });
}

mezzo_status mezzo_describe(mezzo_device where, const char** description) {
  return return_value(description, [&] { return thread_local_copy(describe(device_from(where))); });
}

mezzo_status mezzo_synchronize(mezzo_device where) {
  return guarded([&] { synchronize(device_from(where)); });
}
