#include "joist/storage/offline.h"

#include <utility>

namespace joist::storage {
namespace {

std::function<void()> refusal;

}  // namespace

void GoOffline(std::function<void()> refuse) { refusal = std::move(refuse); }

void CheckOnline() {
  if (refusal) refusal();
}

}  // namespace joist::storage
