#include "operand.hpp"

#include <tuple>
#include <utility>

#include "input.hpp"
#include "narrowing.hpp"
#include "picked_weight.hpp"
#include "product_checks.hpp"
#include "refuse.hpp"

namespace mezzo::cli {
namespace {

/// A product has no use for the entries' order. Repeats that a file kept apart must stay apart.
sparse_matrix without_entry_order(const sparse_matrix& a) {
  return a.repeats() == repeats::sum ? coalesce(a) : a;
}

}  // namespace

file_content read_operand(operand_facts& facts, const product_request& request, file_share share) {
  read_options options = request.reading;
  options.share = share;
  file_content found = read_input(facts.file, options, facts.reading);
  const auto* set = std::get_if<tensor_set>(&found);
  facts.sparse = set == nullptr;
  if (facts.sparse) {
    const auto* triples = std::get_if<coo_matrix>(&found);
    facts.set_shape(triples != nullptr ? triples->shape : std::get<sparse_matrix>(found).shape());
    return found;
  }
  require_one_tensor(facts.file, *set);
  const tensor_info& info = set->tensors[0];
  if (!info.fault.empty()) set->load(0);  // Throws, with the reason.
  // An i8 product multiplies raw codes, and the caller applies any scales.
  if (request.storage.dtype != dtype::i8) require_unscaled(facts.file, info);
  if (info.shape.size() > dims::max_rank) {
    refuse("{}: it has {} axes, but a product takes at most {}", facts.file, info.shape.size(),
           dims::max_rank);
  }
  dims shape;
  for (const std::int64_t size : info.shape) shape.push_back(size);
  facts.set_shape(shape);
  facts.extended = info.extended;
  return found;
}

shared_array store_dense(shared_array values, const dims& origin, const product_request& request,
                         operand_facts& facts) {
  const dtype given = values.view().dtype();
  facts.type = request.storage.dtype.value_or(default_float_type(given));
  if (is_integer(facts.type) && !is_integer(given)) {
    refuse("{}: it holds {}, but --dtype i8 takes only integers", facts.file, name(given));
  }
  if (!is_integer(facts.type) && !is_product_type(facts.type)) {
    refuse("{}: it holds {}, which a product does not take; add --dtype f16", facts.file,
           name(given));
  }
  const narrowing how{.type = facts.type,
                      .remedy = "scale the data or choose a --dtype with more range",
                      .origin = origin};
  narrowed result = with_error_context(facts.file, [&] {
    // Reading a mapped file must not count in the product's time.
    return facts.type == given ? narrowed{std::move(values).take()} : narrow(values, how);
  });
  facts.zeroed = result.zeroed;
  facts.values = tally_of(result.values);
  if (facts.type != given && may_have_rounded_integers(request, facts, given)) {
    if (const std::optional<change> found = first_change(values, result.values, false)) {
      refuse_rounded_integer(facts.file, facts.type, how.harm_of(*found, result.values.shape()));
    }
  }
  facts.bytes = result.values.nbytes();
  const device where = request.storage.device.value_or(device{});
  return where.is_host() ? std::move(result.values) : to(result.values, where);
}

operand::operand(operand_facts named, const product_request& request)
    : facts_(std::move(named)), found_(read_operand(facts_, request)) {}

void operand::store(const product_request& request) {
  file_content found = std::exchange(found_, {});
  if (!facts_.sparse) {
    shared_array values = std::get<tensor_set>(found).load(0);
    found = {};  // Then nothing else shares the array.
    stored_ = store_dense(std::move(values), {0, 0}, request, facts_);
    return check_dense_survives(request, facts_);
  }
  // Scales depend on the orientation, so build in the file's own to get the library's bits.
  const sparse_matrix built = plan(std::move(found), request);
  stored_ = oriented(built, facts_);
  // An empty product plans the orientation now, so that planning is not timed with the real one.
  const sparse_matrix read = facts_.on_right ? transposed(sparse()) : sparse();
  std::ignore = matmul(read, array(read.dtype(), {read.columns(), 0}, built.device()));
  facts_.set_stored(built);
}

sparse_matrix operand::plan(file_content found, const product_request& request) {
  sparse_options options = request.storage;
  if (const auto* saved = std::get_if<sparse_matrix>(&found)) {
    if (saved->scaled() && request.keeps_scales(saved->dtype())) {
      facts_.values = tally_of(to_coo(*saved).values);
      return with_error_context(facts_.file, [&] {
        return to(without_entry_order(*saved), options.device.value_or(device{}));
      });
    }
    options.dtype = options.dtype.value_or(saved->dtype());
    options.repeats = saved->repeats();
    found = to_coo(*saved);
  }
  const coo_matrix& triples = std::get<coo_matrix>(found);
  facts_.values = tally_of(triples.values);
  const sparse_matrix built = with_error_context(
      facts_.file, [&] { return without_entry_order(sparse_matrix(triples, options)); });
  facts_.set_stored(built);
  if (may_have_rounded_integers(request, facts_, triples.values.dtype(),
                                triples.values.size() - built.nnz() + 1)) {
    std::optional<scale_pair> scales;
    if (built.scaled()) scales = {built.row_scales(), built.column_scales()};
    check_integers_survive(facts_, triples, scales);
  }
  if (may_have_lost_lines(request, facts_)) {
    check_lines_survive(facts_, mark_lines(triples, facts_.type));
  }
  return built;
}

}  // namespace mezzo::cli
