#include "io/archive.hpp"

#include <archive_entry.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <clocale>
#include <cstring>
#include <limits>
#include <new>
#include <utility>

#include <mezzo/io.hpp>

#include "core/fail.hpp"

namespace mezzo::io {
namespace {

using namespace std::string_view_literals;

/// libarchive gives names in the thread's locale, and the default one has only ASCII.
class utf8_names {
 public:
  utf8_names() = default;
  utf8_names(const utf8_names&) = delete;
  utf8_names& operator=(const utf8_names&) = delete;
  ~utf8_names() { uselocale(before_); }

 private:
  static locale_t utf8() {
    static auto* const locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    return locale;
  }

  locale_t before_ = uselocale(utf8());
};

bool is_clutter(std::string_view name) {
  const std::string_view last = name.substr(name.rfind('/') + 1);
  return last == ".DS_Store" ||
         (last.starts_with("._") && (name.starts_with("__MACOSX/") || !last.ends_with(".npy")));
}

/// libarchive composes the accents in a zip member's name, and may turn backslashes into slashes.
/// An array's name is the user's text, so this reads it from the member's local header, which ends
/// at `data_offset`. It gives nothing for a name in a legacy encoding.
std::optional<std::string> stored_name(const regular_file& file, std::int64_t data_offset) {
  constexpr std::size_t fixed_size = 30;
  constexpr std::size_t utf8_flag = 1U << 11U;
  const std::int64_t size = std::min<std::int64_t>(data_offset, fixed_size + (2 * 0xffffUL));
  const auto mapped = file.map(data_offset - size, size);
  const std::string_view before(reinterpret_cast<const char*>(mapped.get()), size);
  for (std::size_t length = fixed_size; length <= before.size(); ++length) {
    const std::string_view header = before.substr(before.size() - length);
    const auto field = [&](std::size_t offset) -> std::size_t {
      std::uint16_t value = 0;
      std::memcpy(&value, &header[offset], sizeof value);
      return value;
    };
    if (!header.starts_with("PK\3\4") || fixed_size + field(26) + field(28) != length) continue;
    const std::string_view name = header.substr(fixed_size, field(26));
    const bool is_ascii = std::ranges::all_of(name, [](unsigned char c) { return c < 0x80; });
    if (is_ascii || (field(6) & utf8_flag) != 0) return std::string(name);
    break;
  }
  return std::nullopt;
}

}  // namespace

archive_reader new_archive_reader() {
  archive_reader reader(archive_read_new(), archive_read_free);
  if (!reader) throw std::bad_alloc();
  return reader;
}

void refuse_damaged(::archive* reader, std::string_view what) {
  if (archive_errno(reader) == ENOMEM) throw std::bad_alloc();
  const char* const text = archive_error_string(reader);
  std::string_view cause = text == nullptr ? "" : text;
  if (cause.ends_with('\n')) cause.remove_suffix(1);
  core::fail("the ", what, " is cut short or damaged", cause.empty() ? "" : ": ", printable(cause));
}

std::optional<archive_kind> archive_kind_of(std::string_view head) {
  if (head.starts_with("PK\3\4") || head.starts_with("PK\5\6")) return archive_kind::zip;
  const std::string_view mark = head.substr(std::min<std::size_t>(257, head.size()));
  if (mark.starts_with("ustar\0"sv) || mark.starts_with("ustar  \0"sv)) return archive_kind::tar;
  return std::nullopt;
}

archive::archive(input_file&& file, archive_kind kind) : kind_(kind) {
  // libarchive cannot tell an empty zip archive from a damaged one.
  if (file.peek(4) == "PK\5\6") return;
  file_ = std::move(file).into_regular_file();
  const std::int64_t most = file.most_unpacked();  // NOLINT(bugprone-use-after-move): it stays.
  rewind();
  for (std::int64_t room = most; const std::optional<std::string> name = next(); room -= left_) {
    if (left_ < 0 || left_ > room) {
      core::fail("its members declare too many bytes, since an archive of its size has room for ",
                 "at most ", most, "; if it is sound, unpack it first");
    }
    const bool is_array = kind == archive_kind::zip && name->ends_with(".npy");
    names_.push_back(
        is_array ? stored_name(*file_, archive_filter_bytes(reader_.get(), 0)).value_or(*name)
                 : *name);
  }
}

void archive::rewind() {
  reader_ = new_archive_reader();
  passed_ = 0;
  const int descriptor = fileno(file_->handle.get());
  lseek(descriptor, 0, SEEK_SET);
  kind_ == archive_kind::zip ? archive_read_support_format_zip_seekable(reader_.get())
                             : archive_read_support_format_tar(reader_.get());
  check(archive_read_open_fd(reader_.get(), descriptor, std::size_t{1} << 15) == ARCHIVE_OK);
}

std::optional<std::string> archive::next() {
  const utf8_names scope;
  while (true) {
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(reader_.get(), &entry);
    if (status == ARCHIVE_EOF) return std::nullopt;
    check(status == ARCHIVE_OK && archive_entry_pathname(entry) != nullptr);
    std::string_view name = archive_entry_pathname(entry);
    if (kind_ == archive_kind::tar && name.starts_with("./")) name.remove_prefix(2);
    if (archive_entry_filetype(entry) != AE_IFREG || archive_entry_hardlink(entry) != nullptr ||
        is_clutter(name)) {
      continue;
    }
    ++passed_;
    left_ = archive_entry_size(entry);
    return std::string(name);
  }
}

void archive::open(std::size_t position) {
  if (position < passed_) rewind();
  while (passed_ <= position) check(next().has_value());
}

std::size_t archive::read(std::span<std::byte> to) {
  const la_ssize_t count = archive_read_data(reader_.get(), to.data(), to.size());
  check(count >= 0 && count <= left_);
  left_ -= count;
  check(left_ == 0 || std::cmp_equal(count, to.size()));
  return static_cast<std::size_t>(count);
}

void archive::check(bool succeeded) {
  if (succeeded) return;
  // A libarchive reader is unusable after a failure, so the next `open` must rewind. Rewinds are
  // limited, since one for each of thousands of damaged members would take hours.
  constexpr int most_restarts = 16;
  if (++failures_ <= most_restarts) passed_ = std::numeric_limits<std::size_t>::max();
  refuse_damaged(reader_.get(), kind_ == archive_kind::zip ? "zip archive" : "tar archive");
}

}  // namespace mezzo::io
