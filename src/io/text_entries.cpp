// Each thread reads a block of lines, parses it, and waits for the blocks before it to be counted.
// Only then does it know where its entries go and what its lines' numbers are. Reading and
// inflating thus overlap parsing, and the text in memory is one block for each thread.
#include "io/text_entries.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <condition_variable>
#include <cstring>
#include <exception>
#include <mutex>
#include <optional>
#include <utility>

#include <mezzo/runtime.hpp>

#include "core/float_mode.hpp"

namespace mezzo::io {
namespace {

/// Parses blocks of lines into a batch.
class block_parser {
 public:
  explicit block_parser(const entry_format& format)
      : format_(format), parts_(parts_of(format.type)) {}

  [[nodiscard]] const entry_batch& batch() const { return batch_; }

  /// Returns the number of lines. Throws at a bad one, or at one that has an entry beyond `room`.
  std::int64_t parse(std::string_view text, std::int64_t lines_before, std::int64_t room) {
    const char* const end = text.data() + text.size();
    if (std::cmp_greater(std::ranges::find_if(text, ends_line) - text.begin(),
                         input_file::max_line)) {
      core::fail("line ", lines_before + 1, ": it is over ", input_file::max_line, " bytes long");
    }
    batch_.count = 0;
    std::int64_t lines = 0;
    for (const char* next = text.data(); next != end; ++lines) {
      if (batch_.count == capacity_) grow();
      const char* stop = batch_.count < room ? parse_usual(next, end) : nullptr;
      if (stop == nullptr) {
        stop = std::find_if(next, end, ends_line);
        parse_any({{next, stop}, lines_before + lines + 1, format_.marks}, room);
      }
      next = stop + 1;
      if (*stop == '\r' && next != end && *next == '\n') ++next;
    }
    return lines;
  }

 private:
  void grow() {
    capacity_ = std::max<std::int64_t>(2 * capacity_, 256);
    for (auto& indices : batch_.indices) indices.resize(capacity_);
    batch_.parts.resize(capacity_ * parts_);
  }

  /// Steps over the gap after a word. Returns null unless a separator or the line's end is there.
  [[nodiscard]] const char* skip_gap(const char* at) const {
    const char separator = format_.marks.separator;
    if (*at != separator && (separator != ' ' || *at != '\t')) return ends_line(*at) ? at : nullptr;
    do ++at;
    while (is_blank(*at));
    return at;
  }

  template <class T>
  static const char* parse_part(const char* at, const char* end, std::uint64_t& bits) {
    T value{};
    const auto [stop, fault] = std::from_chars(at, end, value);
    bits = std::bit_cast<std::uint64_t>(value);
    return fault == std::errc{} ? stop : nullptr;
  }

  /// Adds the entry on a line of plain numbers, and returns the line's end. For any other line it
  /// returns null. The block's last byte ends a line, so no scan can pass it.
  const char* parse_usual(const char* at, const char* end) {
    constexpr std::ptrdiff_t most_digits = 18;
    while (is_blank(*at)) ++at;
    for (std::size_t axis = 0; axis < format_.indices.size(); ++axis) {
      const char* const start = at;
      std::uint64_t digits = 0;
      for (; *at >= '0' && *at <= '9'; ++at) digits = (10 * digits) + (*at - '0');
      const auto index = static_cast<std::int64_t>(digits);
      const index_format& range = format_.indices[axis];
      if (at == start || at - start > most_digits || index < range.first || index > range.last) {
        return nullptr;
      }
      batch_.indices[axis][batch_.count] = static_cast<std::uint32_t>(index - range.first);
      at = skip_gap(at);
      if (at == nullptr) return nullptr;
    }
    for (int part = 0; part < parts_; ++part) {
      std::uint64_t& bits = batch_.parts[(batch_.count * parts_) + part];
      at = format_.type == dtype::i64   ? parse_part<std::int64_t>(at, end, bits)
           : format_.type == dtype::u64 ? parse_part<std::uint64_t>(at, end, bits)
                                        : parse_part<double>(at, end, bits);
      if (at != nullptr) at = skip_gap(at);
      if (at == nullptr) return nullptr;
    }
    if (!ends_line(*at)) return nullptr;
    ++batch_.count;
    return at;
  }

  void parse_any(const text_line& line, std::int64_t room) {
    if (line.words().empty()) return;
    if (batch_.count == room) {
      line.refuse("there are more than the ", format_.most, " entries that were declared");
    }
    line.expect_words(format_.indices.size() + parts_, format_.meaning);
    std::size_t word = 0;
    for (const index_format& range : format_.indices) {
      const std::int64_t index = line.index(word);
      if (index < range.first || index > range.last) {
        line.refuse(range.name, " ", index, " is not between ", range.first, " and ", range.last,
                    index == 0 ? "; this format counts from 1" : "");
      }
      batch_.indices[word++][batch_.count] = static_cast<std::uint32_t>(index - range.first);
    }
    for (int part = 0; part < parts_; ++part, ++word) {
      batch_.parts[(batch_.count * parts_) + part] =
          format_.type == dtype::i64   ? std::bit_cast<std::uint64_t>(line.index(word))
          : format_.type == dtype::u64 ? line.number<std::uint64_t>(word)
                                       : std::bit_cast<std::uint64_t>(line.number<double>(word));
    }
    ++batch_.count;
  }

  const entry_format& format_;
  int parts_;
  entry_batch batch_;
  std::int64_t capacity_ = 0;
};

class pipeline {
 public:
  pipeline(input_file& file, const entry_format& format, const batch_function& take)
      : file_(file), format_(format), take_(take), totals_{0, file.line_number()} {}

  /// What each thread runs.
  void work() noexcept {
    const core::default_float_mode mode;
    std::vector<char> storage;
    block_parser parser(format_);
    while (const std::optional<block> next = read_block(storage)) {
      try {
        const std::optional<std::int64_t> first = parse_and_count(*next, parser);
        if (!first) return;
        take_(parser.batch(), *first);
      } catch (...) {
        stop(std::current_exception());
        return;
      }
    }
  }

  [[nodiscard]] entry_totals result() const {
    if (fault_) std::rethrow_exception(fault_);
    return totals_;
  }

 private:
  struct block {
    std::int64_t turn;
    std::string_view text;
    std::exception_ptr fault;  ///< It waits its turn, in case an earlier block has one too.
  };

  std::optional<block> read_block(std::vector<char>& storage) {
    const std::scoped_lock lock(reading_);
    if (exhausted_) return std::nullopt;
    block next{blocks_read_++, {}, nullptr};
    try {
      next.text = file_.next_lines(storage);
    } catch (...) {
      next.fault = std::current_exception();
    }
    exhausted_ = next.text.empty();
    return next;
  }

  /// Returns the position of the block's first entry, or nothing if the work has stopped.
  std::optional<std::int64_t> parse_and_count(const block& next, block_parser& parser) {
    std::optional<std::int64_t> lines;
    try {
      lines = parser.parse(next.text, 0, format_.most);
    } catch (const error&) {
      lines = std::nullopt;
    }
    std::unique_lock lock(counting_);
    counted_.wait(lock, [&] { return fault_ || blocks_counted_ == next.turn; });
    if (fault_) return std::nullopt;
    if (next.fault) std::rethrow_exception(next.fault);
    const std::int64_t first = totals_.entries;
    if (!lines || parser.batch().count > format_.most - first) {
      // This time the error can name its line.
      lines = parser.parse(next.text, totals_.last_line, format_.most - first);
    }
    totals_ = {first + parser.batch().count, totals_.last_line + *lines};
    ++blocks_counted_;
    counted_.notify_all();
    return first;
  }

  void stop(const std::exception_ptr& fault) {
    const std::scoped_lock lock(counting_);
    if (!fault_) fault_ = fault;
    counted_.notify_all();
  }

  input_file& file_;
  const entry_format& format_;
  const batch_function& take_;

  std::mutex reading_;
  std::int64_t blocks_read_ = 0;
  bool exhausted_ = false;

  std::mutex counting_;
  std::condition_variable counted_;
  std::int64_t blocks_counted_ = 0;
  entry_totals totals_;
  std::exception_ptr fault_;
};

}  // namespace

void entry_batch::store(coo_matrix& matrix, std::int64_t first) const {
  if (count == 0) return;
  const auto place = [&](array& to) {
    return static_cast<std::byte*>(to.data()) + (first * size_of(to.dtype()));
  };
  std::memcpy(place(matrix.row_indices), indices[0].data(), count * sizeof(std::uint32_t));
  std::memcpy(place(matrix.column_indices), indices[1].data(), count * sizeof(std::uint32_t));
  if (matrix.values.dtype() == dtype::boolean) {
    std::memset(place(matrix.values), 1, count);
  } else {
    std::memcpy(place(matrix.values), parts.data(), count * size_of(matrix.values.dtype()));
  }
}

entry_totals read_entries(input_file& file, const entry_format& format,
                          const batch_function& take) {
  pipeline blocks(file, format, take);
  [[maybe_unused]] const auto threads = static_cast<int>(std::clamp<std::int64_t>(
      file.most_left() / std::int64_t{input_file::block_size}, 1, num_threads()));
#pragma omp parallel num_threads(threads) if (threads > 1)
  blocks.work();
  return blocks.result();
}

}  // namespace mezzo::io
