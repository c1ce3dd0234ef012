#include "api/devices.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "core/fail.hpp"
#include "core/scopes.hpp"
#include "cpu/backend.hpp"
#include "cuda/platform.hpp"
#include "opencl/platform.hpp"

namespace mezzo {
namespace {

struct registration {
  device_kind kind;
  std::string_view name;
  const core::platform& (*platform)();
};

constexpr std::array kinds{registration{device_kind::cpu, "cpu", cpu::platform},
                           registration{device_kind::cuda, "cuda", cuda::platform},
                           registration{device_kind::opencl, "opencl", opencl::platform}};

const registration& registered(device_kind kind) {
  const auto* found = std::ranges::find(kinds, kind, &registration::kind);
  if (found != kinds.end()) return *found;
  core::fail("device: ", static_cast<int>(kind), " is not one of the enumerators");
}

/// `kind` is null if the name is of no known kind.
[[noreturn]] void refuse(std::string_view wanted, const registration* kind) {
  const bool absent = kind != nullptr && kind->platform().count() == 0;
  std::string known;
  for (const device each : devices()) known += core::concat(known.empty() ? "" : ", ", name(each));
  core::fail("there is no device '", wanted, "'", absent ? ": " + kind->platform().absence() : "",
             "; the devices are ", known);
}

}  // namespace

const core::platform& api::platform_for(device where) {
  const registration& kind = registered(where.kind);
  if (where.index < 0 || where.index >= kind.platform().count()) refuse(name(where), &kind);
  return kind.platform();
}

const core::backend& api::backend_for(device where) {
  if (where == device{}) return cpu::host();
  const core::scope* chosen = core::innermost_scope(where);
  return chosen != nullptr ? *chosen->stream : platform_for(where).usual(where.index);
}

const core::backend& api::backend_for(std::string_view operation, device where, dtype sum_type,
                                      bool reproducible) {
  const core::backend& chosen = backend_for(where);
  if (where.is_host()) return chosen;
  if (const std::string why = chosen.why_not(core::ability::doubles);
      core::has_doubles(sum_type) && !why.empty()) {
    core::fail<error_kind::type>(operation, ": ", name(where), " cannot compute in f64: ", why,
                                 "; convert the arrays to f32 or narrower");
  }
  if (const std::string why = chosen.why_not(core::ability::reproducible_bits);
      reproducible && !why.empty()) {
    core::fail(operation, ": ", name(where), " cannot give reproducible bits: ", why);
  }
  return chosen;
}

std::vector<device> devices() {
  std::vector<device> all;
  for (const registration& each : kinds) {
    for (int index = 0; index < each.platform().count(); ++index) all.push_back({each.kind, index});
  }
  return all;
}

std::vector<absent_device> absent_devices() {
  std::vector<absent_device> all;
  for (const registration& each : kinds) {
    if (each.platform().count() > 0) continue;
    all.push_back({std::string(each.name), each.platform().absence()});
  }
  return all;
}

std::string name(device where) {
  const std::string_view kind = registered(where.kind).name;
  return where == device{} ? std::string(kind) : core::concat(kind, ":", where.index);
}

std::string describe(device where) { return api::platform_for(where).describe(where.index); }

device parse_device(std::string_view text) {
  const std::size_t colon = text.find(':');
  const auto* kind = std::ranges::find(kinds, text.substr(0, colon), &registration::name);
  if (kind == kinds.end()) refuse(text, nullptr);
  device where{kind->kind};
  if (colon != std::string_view::npos) {
    const char* end = text.data() + text.size();
    const auto [stop, fault] = std::from_chars(text.data() + colon + 1, end, where.index);
    if (fault != std::errc{} || stop != end) refuse(text, nullptr);
  }
  api::platform_for(where);
  return where;
}

}  // namespace mezzo
