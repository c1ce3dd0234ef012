// Streams, events, and the caller's OpenCL buffers.
#include <tuple>

#include <mezzo/opencl.hpp>
#include <mezzo/stream.hpp>

#include "bridge.hpp"

using namespace mezzo;
using namespace mezzo::c;

struct mezzo_stream {
  stream held;
};

struct mezzo_event {
  event held;
};

struct mezzo_scope {
  stream_scope held;
  mezzo_scope* outer;
};

namespace {

thread_local mezzo_scope* innermost = nullptr;

stream_options options_from(const mezzo_stream_options* given) {
  return {options_or(given, mezzo_stream_options MEZZO_STREAM_OPTIONS).scratch_bytes};
}

}  // namespace

mezzo_status mezzo_stream_new(mezzo_device where, const mezzo_stream_options* options,
                              mezzo_stream** made) {
  return return_handle(made, [&] { return stream(device_from(where), options_from(options)); });
}

mezzo_status mezzo_stream_borrow(mezzo_device where, void* handle,
                                 const mezzo_stream_options* options, mezzo_stream** made) {
  return return_handle(
      made, [&] { return stream::borrow(device_from(where), handle, options_from(options)); });
}

mezzo_status mezzo_stream_current(mezzo_device where, mezzo_stream** made) {
  return return_handle(made, [&] { return stream::current(device_from(where)); });
}

void mezzo_stream_free(mezzo_stream* stream) { delete stream; }

mezzo_status mezzo_stream_device(const mezzo_stream* stream, mezzo_device* where) {
  return return_value(where, [&] { return to_c(MEZZO_AT(stream).held.device()); });
}

mezzo_status mezzo_stream_handle(const mezzo_stream* stream, void** handle) {
  return return_value(handle, [&] { return MEZZO_AT(stream).held.handle(); });
}

mezzo_status mezzo_stream_capturing(const mezzo_stream* stream, bool* capturing) {
  return return_value(capturing, [&] { return MEZZO_AT(stream).held.capturing(); });
}

mezzo_status mezzo_stream_synchronize(const mezzo_stream* stream) {
  return guarded([&] { MEZZO_AT(stream).held.synchronize(); });
}

mezzo_status mezzo_stream_record(const mezzo_stream* stream, mezzo_event** made) {
  return return_handle(made, [&] { return MEZZO_AT(stream).held.record(); });
}

mezzo_status mezzo_stream_wait(const mezzo_stream* stream, const mezzo_event* earlier) {
  return guarded([&] { MEZZO_AT(stream).held.wait(MEZZO_AT(earlier).held); });
}

mezzo_status mezzo_event_done(const mezzo_event* event, bool* done) {
  return return_value(done, [&] { return MEZZO_AT(event).held.done(); });
}

mezzo_status mezzo_event_synchronize(const mezzo_event* event) {
  return guarded([&] { MEZZO_AT(event).held.synchronize(); });
}

void mezzo_event_free(mezzo_event* event) { delete event; }

mezzo_status mezzo_scope_enter(const mezzo_stream* stream, mezzo_scope** entered) {
  return return_value(entered, [&] {
    return innermost = new mezzo_scope{stream_scope(MEZZO_AT(stream).held), innermost};
  });
}

mezzo_status mezzo_scope_leave(mezzo_scope* scope) {
  return guarded([&] {
    if (scope == nullptr || scope != innermost)
      throw misuse("it is not this thread's innermost scope");
    innermost = scope->outer;
    delete scope;
  });
}

mezzo_status mezzo_opencl_borrow(void* queue, const mezzo_stream_options* options,
                                 mezzo_stream** made) {
  return return_handle(made, [&] {
    return opencl::borrow(static_cast<cl_command_queue>(queue), options_from(options));
  });
}

mezzo_status mezzo_opencl_wrap(void* buffer, int64_t offset, mezzo_view* x) {
  return guarded([&] {
    const view like = MEZZO_VIEW(x);
    x->data = opencl::wrap(static_cast<cl_mem>(buffer), offset, like.dtype(), like.shape(),
                           like.strides(), like.device())
                  .data();
  });
}

mezzo_status mezzo_opencl_locate(const mezzo_view* x, void** buffer, int64_t* offset) {
  return guarded([&] {
    const opencl::location found = opencl::locate(MEZZO_VIEW(x));
    std::tie(MEZZO_AT(buffer), MEZZO_AT(offset)) = std::pair(found.buffer, found.offset);
  });
}

// NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is a literal.
const char* mezzo_opencl_header() { return opencl::header().data(); }
