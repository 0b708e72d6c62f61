#include "joist/mount/failure.h"

#include <cerrno>
#include <new>

#include "joist/storage/bucket.h"

namespace joist::mount {

int ErrnoOf(const std::exception& error) {
  if (const auto* failure = dynamic_cast<const Failure*>(&error)) return failure->code();
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) return ENOMEM;
  const auto* refusal = dynamic_cast<const storage::BucketError*>(&error);
  if (refusal == nullptr) return EIO;
  using enum storage::BucketError::Kind;
  switch (refusal->kind()) {
    // Absence is asked for with Stat(). Any other call names an object that was there.
    case kNotFound:
    case kChanged:
      return ESTALE;
    case kDenied:
      return EACCES;
    case kInvalid:
      return EINVAL;
    default:
      return EIO;
  }
}

}  // namespace joist::mount
