// Stands in for the rest of this folder in a build without nvcc.
#include "core/fail.hpp"
#include "cuda/platform.hpp"

namespace mezzo::cuda {
namespace {

class no_gpus final : public core::platform {
 public:
  [[nodiscard]] int count() const override { return 0; }
  [[nodiscard]] std::string absence() const override { return "Mezzo was built without CUDA"; }
  [[nodiscard]] std::string describe(int /*index*/) const override { core::fail(absence()); }
  [[nodiscard]] std::shared_ptr<const core::backend> open(
      int /*index*/, std::optional<void*> /*handle*/,
      const stream_options& /*options*/) const override {
    core::fail(absence());
  }
  [[nodiscard]] const core::backend& usual(int /*index*/) const override { core::fail(absence()); }
};

}  // namespace

const core::platform& platform() {
  static constinit const no_gpus only;
  return only;
}

}  // namespace mezzo::cuda
