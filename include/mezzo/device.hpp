// Where memory lives and work runs.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <mezzo/export.hpp>

namespace mezzo {

enum class device_kind : std::uint8_t { cpu, cuda, opencl };

/// The default is the host.
struct device {
  device_kind kind = device_kind::cpu;
  int index = 0;

  [[nodiscard]] constexpr bool is_host() const { return kind == device_kind::cpu; }

  friend constexpr bool operator==(device, device) = default;
};

/// Every device that this build can use here. The first call loads the drivers.
MEZZO_API std::vector<device> devices();

/// "cpu", "cuda:0" or "opencl:0".
MEZZO_API std::string name(device where);

/// The device of that name, where "cuda" means "cuda:0". Throws, saying why, if there is none.
MEZZO_API device parse_device(std::string_view text);

/// For people to read: "NVIDIA H100, sm_90, 79 GiB".
MEZZO_API std::string describe(device where);

/// A kind of device of which there is none here.
struct absent_device {
  std::string kind;
  std::string reason;
};

MEZZO_API std::vector<absent_device> absent_devices();

}  // namespace mezzo
