// What each narrow format would do to some data.
#include <vector>

#include <mezzo/inspect.hpp>

#include "bridge.hpp"

using namespace mezzo;
using namespace mezzo::c;

struct mezzo_inspection {
  inspection held;
};

mezzo_status mezzo_inspect(const mezzo_view* x, const mezzo_progress* progress,
                           mezzo_inspection** made) {
  return return_handle(made, [&] { return inspect(MEZZO_VIEW(x), progress_from(progress)); });
}

mezzo_status mezzo_inspect_entries(const mezzo_entries* entries, const mezzo_progress* progress,
                                   mezzo_inspection** made) {
  return return_handle(made, [&] {
    return with_entries(MEZZO_AT(entries),
                        [&](const auto& given) { return inspect(given, progress_from(progress)); });
  });
}

mezzo_status mezzo_inspect_sparse(const mezzo_sparse* a, const mezzo_progress* progress,
                                  mezzo_inspection** made) {
  return return_handle(made, [&] { return inspect(MEZZO_AT(a).held, progress_from(progress)); });
}

void mezzo_inspection_free(mezzo_inspection* report) { delete report; }

mezzo_status mezzo_inspection_text(const mezzo_inspection* report, const char** text) {
  return return_value(text, [&] { return thread_local_copy(to_string(MEZZO_AT(report).held)); });
}

mezzo_status mezzo_inspection_data(const mezzo_inspection* report, mezzo_data_info* info) {
  return return_struct(info, [&] {
    const value_range& values = MEZZO_AT(report).held.values;
    const sparse_structure rows = report->held.sparse.value_or(sparse_structure{});
    return mezzo_data_info{0,
                           report->held.bytes,
                           values.count,
                           values.zeros,
                           values.infinities,
                           values.nans,
                           values.min,
                           values.max,
                           values.smallest,
                           values.largest,
                           rows.empty_rows,
                           rows.shortest_row,
                           rows.median_row,
                           rows.longest_row,
                           rows.mean_row};
  });
}

mezzo_status mezzo_inspection_cost(const mezzo_inspection* report, mezzo_dtype format, bool scaled,
                                   mezzo_storage_cost* cost) {
  return return_struct(cost, [&] {
    const std::vector<format_fit>& fits = MEZZO_AT(report).held.formats;
    const auto fit = std::ranges::find(fits, dtype_from(format), &format_fit::dtype);
    if (fit == fits.end())
      throw misuse("the report has no row for " + std::string(name(dtype_from(format))));
    const storage_cost found = scaled ? fit->scaled.value_or(fit->plain) : fit->plain;
    return mezzo_storage_cost{0,
                              found.bytes,
                              found.overflows,
                              found.subnormals,
                              found.underflows,
                              found.degraded.value_or(-1),
                              found.error,
                              scaled ? fit->scale_exponent : 0};
  });
}

mezzo_status mezzo_recommend(const mezzo_inspection* const* tensors, size_t count,
                             mezzo_recommendation* advice) {
  return return_struct(advice, [&] {
    std::vector<inspection> all;
    for (const mezzo_inspection* tensor : list_of(tensors, count, "tensors"))
      all.push_back(MEZZO_AT(tensor).held);
    const auto [type, scaled, sentence] = recommend(all);
    return mezzo_recommendation{0, type ? static_cast<mezzo_dtype>(*type) : MEZZO_DEFAULT, scaled,
                                thread_local_copy(sentence)};
  });
}
