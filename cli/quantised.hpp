// Finds the quantised weights of a checkpoint, and the scales that give them their meaning.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <mezzo/io.hpp>

namespace mezzo::cli {

struct tensor_role {
  /// It is a scale, a zero point or a code book, and not a weight.
  bool is_companion = false;
  /// If it holds quantised values, the name of a companion that they need.
  std::optional<std::string> companion = std::nullopt;

  /// Rounding either of a pair would change all the values that the pair stands for.
  [[nodiscard]] bool is_paired() const { return is_companion || companion; }
};

/// One for each tensor.
std::vector<tensor_role> roles_of(const std::vector<tensor_info>& tensors);

/// Whether `picked`, which FILE:NAME gave, is a companion in that file.
bool is_companion(const std::string& argument, const tensor_info& picked);

/// Throws if `picked`, which FILE:NAME gave, has a companion in that file, without which its values
/// are not the weights.
void require_unscaled(const std::string& argument, const tensor_info& picked);

}  // namespace mezzo::cli
