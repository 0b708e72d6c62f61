#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "joist/model/coder.h"
#include "joist/model/row.h"
#include "joist/model/window.h"

namespace joist {

// Rows that wait for their images, grouped by image. They are held encoded, which takes a fifth of
// the memory, because every open shard waits here whole.
class PendingRows {
 public:
  struct Entry {
    std::size_t offset = 0;
    Meta meta;
  };
  using Group = absl::InlinedVector<Entry, 1>;

  explicit PendingRows(Schema schema) { encoded_.schema = schema; }

  void Add(const std::string& image_key, const Row& row, const Meta& meta) {
    const auto [known, is_new] = group_of_.try_emplace(image_key, groups_.size());
    if (is_new) groups_.emplace_back();
    groups_[known->second].push_back({encoded_.size(), meta});
    Coder<Row>::Encode(row, encoded_);
    ++size_;
  }

  // Frees what only Add needs.
  void Seal() { group_of_ = decltype(group_of_)(); }

  void Load(const Entry& entry, Row& row) const {
    ByteReader reader(encoded_.view().substr(entry.offset), encoded_.schema);
    Coder<Row>::Decode(reader, row);
  }

  // In the order of their first rows.
  const std::vector<Group>& groups() const { return groups_; }
  std::size_t size() const { return size_; }

 private:
  ByteWriter encoded_;
  absl::flat_hash_map<std::string, std::size_t> group_of_;
  std::vector<Group> groups_;
  std::size_t size_ = 0;
};

}  // namespace joist
