// Puts sparse matrices on devices, and brings them back.
#include <utility>

#include <mezzo/convert.hpp>
#include <mezzo/transfer.hpp>

#include "api/devices.hpp"
#include "api/lineage.hpp"
#include "api/sparse_access.hpp"
#include "core/fail.hpp"

namespace mezzo {
namespace {

/// The current stream, once it is known that what that uploads will lie with the rest.
const core::backend& stream_for(const sparse::resident_pattern& places, device where) {
  const core::backend& current = api::backend_for(where);
  if (const std::string fault = places.fault_for(current); !fault.empty()) {
    core::fail("the sparse matrix ", fault);
  }
  return current;
}

}  // namespace

const sparse::resident_plan& sparse_access::resident_plan(const sparse_matrix& a) {
  const sparse_matrix::storage& held = *a.storage_;
  return held.resident_places->planned(*held.places, a.transposed_,
                                       stream_for(*held.resident_places, held.where));
}

sparse::resident_matrix sparse_access::resident(const sparse_matrix& a) {
  const sparse_matrix::storage& held = *a.storage_;
  const core::backend& device = stream_for(*held.resident_places, held.where);
  if (!held.only_on_device) {
    const sparse::resident_values& uploaded =
        held.uploaded[a.transposed_ ? 1 : 0].get([&] { return upload(values(a), device); });
    return {resident_plan(a), uploaded, nullptr};
  }
  // A graph may rewrite these values, so their transpose cannot be kept.
  const auto* sources = a.transposed_ == held.given_transposed
                            ? nullptr
                            : &held.resident_places->sources(*held.places, a.transposed_, device);
  if (held.only_on_device->ready) device.wait(*held.only_on_device->ready);
  return {resident_plan(a), *held.only_on_device, sources};
}

sparse_matrix sparse_access::with_resident_values(const sparse_matrix& a, const const_view& values,
                                                  sparse::store_rules rules) {
  const sparse_matrix::storage& held = *a.storage_;
  const core::backend& device = stream_for(*held.resident_places, held.where);
  const std::int64_t bytes = values.size() * size_of(values.dtype());
  const auto memory = std::static_pointer_cast<std::byte>(
      api::with_lineage(device.allocate(bytes), bytes, held.where));
  sparse::resident_values copied{values.dtype(), {memory, bytes}};
  convert(values, view(copied.stored.memory.get(), copied.type, values.shape(), {1}, held.where));
  if (!device.capturing()) copied.ready = device.mark();

  auto fresh = std::make_shared<sparse_matrix::storage>(
      held.places, a.transposed_, rules,
      std::make_shared<host_values>(sparse::stored_values{{copied.type, {}}, 0, 0}, true));
  fresh->where = held.where;
  fresh->resident_places = held.resident_places;
  fresh->only_on_device = std::move(copied);
  sparse_matrix result;
  result.storage_ = std::move(fresh);
  result.transposed_ = a.transposed_;
  return result;
}

sparse_matrix sparse_access::brought_home(const sparse_matrix& a) {
  const sparse_matrix::storage& held = *a.storage_;
  if (!held.only_on_device) return a;
  const sparse::resident_values& values = *held.only_on_device;
  if (values.ready) values.ready->synchronize();
  sparse_matrix given = a;
  given.transposed_ = held.given_transposed;
  sparse_matrix result = a;
  result.storage_ = given.with_values(values_only_on_device(a), {.device = device{}}).storage_;
  return result;
}

sparse_matrix sparse_access::moved(const sparse_matrix& a, device where,
                                   std::shared_ptr<const sparse::resident_pattern> places) {
  if (a.device() == where) return a;
  api::platform_for(where);
  sparse_matrix result = brought_home(a);
  const sparse_matrix::storage& held = *result.storage_;
  if (!places && !where.is_host()) places = std::make_shared<sparse::resident_pattern>();
  auto fresh = std::make_shared<sparse_matrix::storage>(held.places, held.given_transposed,
                                                        held.rules, held.host);
  fresh->where = where;
  fresh->resident_places = std::move(places);
  result.storage_ = std::move(fresh);
  if (!where.is_host()) resident(result);
  return result;
}

sparse_matrix to(const sparse_matrix& a, device where) { return sparse_access::moved(a, where); }

}  // namespace mezzo
