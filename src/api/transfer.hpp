// For the checks and plans that read an argument's elements, which happens on the host.
#pragma once

#include <optional>

#include <mezzo/array.hpp>
#include <mezzo/view.hpp>

namespace mezzo::api {

/// A view itself if it is on the host, and otherwise a copy.
class on_host {
 public:
  explicit on_host(const const_view& v);

  operator const const_view&() const { return view_; }

 private:
  std::optional<array> copy_;
  const_view view_;
};

}  // namespace mezzo::api
