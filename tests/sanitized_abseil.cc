// Abseil's release build leaves out this debugging hook, but its header calls it from code that
// has assertions or ThreadSanitizer on.

#include <absl/synchronization/mutex.h>

#if !defined(NDEBUG) || defined(ABSL_HAVE_THREAD_SANITIZER)
void absl::Mutex::Dtor() {}
#endif
