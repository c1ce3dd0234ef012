#include "api/flag_pool.hpp"

#include <iterator>
#include <utility>

namespace mezzo::core {
namespace {

constexpr std::int64_t page_bytes = flag_pool::page_words * sizeof(std::uint64_t);

}  // namespace

flag_pool::lease::lease(std::shared_ptr<flag_pool> pool, const backend& stream)
    : pool_(std::move(pool)) {
  const std::scoped_lock lock(pool_->busy_);
  auto& pages = pool_->pages_;
  auto& free = pool_->free_;
  if (free.empty()) {
    const std::int64_t first = std::ssize(pages) * page_words;
    free.reserve(first + page_words);
    device_memory page = stream.allocate(page_bytes);
    stream.clear(page.get(), page_bytes);
    pages.push_back(std::move(page));
    for (std::int64_t i = 0; i < page_words; ++i) free.push_back(first + i);
  }
  index_ = free.back();
  free.pop_back();
  page_ = pages[index_ / page_words];
  offset_ = index_ % page_words;
  serial_ = ++pool_->last_serial_;
}

flag_pool::lease::~lease() {
  const std::scoped_lock lock(pool_->busy_);
  pool_->free_.push_back(index_);
}

bool flag_pool::reader::reaches(const lease& word) const {
  const auto first = reinterpret_cast<std::uintptr_t>(word.page_.get());
  return stream_.fault_in(first, first + page_bytes, false).empty();
}

bool flag_pool::reader::is_raised(const lease& word) {
  return read(word.page_)[word.offset_] == word.serial_;
}

auto flag_pool::reader::read(const device_memory& page)
    -> const std::array<std::uint64_t, page_words>& {
  const auto [held, is_new] = pages_.try_emplace(page);
  if (is_new) stream_.download(page.get(), held->second.data(), page_bytes);
  return held->second;
}

}  // namespace mezzo::core
