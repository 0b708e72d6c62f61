#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "joist/mount/objects.h"
#include "joist/mount/part.h"
#include "joist/mount/reader.h"
#include "joist/mount/resources.h"
#include "joist/mount/sparse_file.h"
#include "joist/storage/descriptor.h"

namespace joist::mount {

// The contents of a file that is being changed. Nothing has its name in the bucket before Store().
// Only the const methods may run at the same time. After an exception it is fit only to be dropped.
//
// A byte is the first of these that covers it:
//   the patches, which are the ranges written to a sparse temporary file;
//   the tail, in memory, and the parts, which are temporary objects;
//   the base, which is the object that the changes started from;
//   zero.
// What is added at the end of a large file goes to the tail, which becomes a part when it is full
// and is uploaded while the program writes on. So a file written in order needs next to no disk.
// All else is a patch, so no write waits for a download. Store() composes the base and the parts
// that are still whole with new parts for the rest.
class Draft {
 public:
  // `base` is null for a file that starts empty.
  Draft(Resources& resources, Volume& volume, std::shared_ptr<Reader> base);

  std::uint64_t size() const { return size_; }

  // `may_upload` is false for a file that will never be stored.
  void Write(std::uint64_t offset, std::string_view bytes, bool may_upload);
  void Resize(std::uint64_t size);
  // The range lies within size(). A program's own reads are worth reading ahead of.
  void Read(std::uint64_t offset, std::span<char> buffer, bool read_ahead) const;

  // Publishes the contents. Changes may go on after a call of StartFrom().
  storage::Object Store(const std::string& name, const storage::WriteOptions& options);
  // `stored` reads what Store() made.
  void StartFrom(std::shared_ptr<Reader> stored);
  // `moved` reads the base under its new name.
  void MoveBase(std::shared_ptr<Reader> moved);

 private:
  void Patch(std::uint64_t offset, std::string_view bytes);
  bool StartTail();
  void UploadTail();
  void ReadUnpatched(Range range, char* out, bool read_ahead) const;
  bool CanAppendToBase() const;
  storage::Object StoreInParts(const std::string& name, const storage::WriteOptions& options,
                               bool append_to_base);
  storage::Object StoreInOrder(const std::string& name, const storage::WriteOptions& options);

  Resources& resources_;
  Volume& volume_;
  const std::uint64_t part_bytes_;
  const std::size_t most_uploads_;  // Counting the tail.
  std::uint64_t size_ = 0;
  std::shared_ptr<Reader> base_;
  std::uint64_t base_end_ = 0;  // Less than the base's size after a truncation.
  storage::Descriptor patch_file_;
  RangeSet patches_;
  std::vector<std::shared_ptr<Part>> parts_;  // In order.
  std::size_t parts_awaited_ = 0;
  Buffer tail_;
  Range tail_range_;
};

}  // namespace joist::mount
