// mezzo info
#include <fmt/core.h>
#include <fmt/ranges.h>

#include <string>
#include <vector>

#include <mezzo/device.hpp>
#include <mezzo/runtime.hpp>

#include "commands.hpp"
#include "json.hpp"

void mezzo::cli::run_info(bool as_json) {
  std::vector<std::string> device_names;
  json descriptions = json::object();
  for (const device each : devices()) {
    descriptions[device_names.emplace_back(name(each))] = describe(each);
  }
  json absent = json::object();
  for (const auto& [kind, reason] : absent_devices()) absent[kind] = reason;
  if (as_json) {
    print_json({{"version", version()},
                {"devices", device_names},
                {"descriptions", descriptions},
                {"absent", absent},
                {"instruction_set", instruction_set()},
                {"instruction_sets", instruction_sets()},
                {"threads", num_threads()}});
    return;
  }
  const auto line = [](std::string_view label, const auto& value) {
    fmt::print("{:<17}{}\n", label, value);
  };
  line("version", version());
  line("devices", fmt::format("{}", fmt::join(device_names, ", ")));
  for (const device each : devices()) {
    if (!each.is_host()) line(name(each), describe(each));
  }
  for (const auto& [kind, reason] : absent_devices()) line(kind, "none: " + reason);
  line("instruction set",
       fmt::format("{} (of {})", instruction_set(), fmt::join(instruction_sets(), ", ")));
  line("threads", num_threads());
}
