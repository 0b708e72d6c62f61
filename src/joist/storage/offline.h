#pragma once

#include <functional>

namespace joist::storage {

// From now on, `refuse` is called in place of each request to a bucket or a JSON service, and must
// throw. Comes before any other thread may make one.
void GoOffline(std::function<void()> refuse);

// For whatever is about to make such a request.
void CheckOnline();

}  // namespace joist::storage
