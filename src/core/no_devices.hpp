// The platform of a back end that was left out of the build.
#pragma once

#include <string_view>

#include "core/backend.hpp"
#include "core/fail.hpp"

namespace mezzo::core {

class no_devices final : public platform {
 public:
  constexpr explicit no_devices(std::string_view reason) : reason_(reason) {}

  [[nodiscard]] int count() const override { return 0; }
  [[nodiscard]] std::string absence() const override { return std::string(reason_); }
  [[nodiscard]] std::string describe(int /*index*/) const override { fail(reason_); }
  [[nodiscard]] std::shared_ptr<const backend> open(
      int /*index*/, std::optional<void*> /*handle*/,
      const stream_options& /*options*/) const override {
    fail(reason_);
  }
  [[nodiscard]] const backend& usual(int /*index*/) const override { fail(reason_); }

 private:
  std::string_view reason_;
};

}  // namespace mezzo::core
