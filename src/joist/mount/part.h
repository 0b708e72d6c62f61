#pragma once

#include <future>
#include <string>

#include "joist/mount/objects.h"
#include "joist/mount/resources.h"
#include "joist/mount/sparse_file.h"

namespace joist::mount {

// A range of a file that is being written, as a temporary object. That is deleted when this ends.
class Part {
 public:
  Part(Resources& resources, Volume& volume, Range covered);
  ~Part();

  // Call once, on any thread. A failure comes out of Await(), and by then `bytes` is let go.
  void Upload(Buffer bytes);
  const storage::Object& Await() const { return stored_.get(); }
  bool IsWhole() const { return range.size() == size_; }

  Range range;  // Shorter than the object after a truncation.

 private:
  Resources& resources_;
  Volume& volume_;
  const std::uint64_t size_ = range.size();
  const std::string name_;
  std::promise<storage::Object> promise_;
  const std::shared_future<storage::Object> stored_ = promise_.get_future();
};

}  // namespace joist::mount
