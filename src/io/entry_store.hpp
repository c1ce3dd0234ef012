// Keeps a reader's share of a text file's entries until their number is known.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>

#include <mezzo/io.hpp>

#include "io/text_entries.hpp"

namespace mezzo::io {

/// A place's duplicates and its mirror image all fall to one reader.
class entry_store {
 public:
  /// The matrix grows to hold every entry, in any share.
  entry_store(const dims& shape, dtype type, file_share share, bool square = false)
      : shape_(shape), type_(type), share_(share), square_(square) {}

  /// Makes the matrix at least so large.
  void reach(const dims& shape);

  /// It is a `batch_function`.
  void add(const entry_batch& batch, std::int64_t first);

  coo_matrix finish() &&;

 private:
  dims shape_;
  dtype type_;
  file_share share_;
  bool square_;
  std::mutex mutex_;
  std::int64_t entries_ = 0;
  std::int64_t next_check_ = 0;
  std::map<std::int64_t, entry_batch> batches_;
};

}  // namespace mezzo::io
