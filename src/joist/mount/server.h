#pragma once

#include <string>

#include "joist/mount/settings.h"
#include "joist/storage/descriptor.h"

namespace joist::mount {

// Mounts, and serves requests until the folder is unmounted or SIGINT, SIGTERM or SIGHUP comes.
// This takes the process over, so call it before any thread starts. Throws Error.
//
// `parent` is a socket to the process that started this one, or none. It is sent kMounted once the
// mount works. The mount ends when it closes, unless it has sent kGoOnAlone. While others have a
// lock on `users`, the mount stays all the same, and the parent is sent kGoOnAlone.
void Serve(const Settings& settings, const storage::Descriptor& parent,
           const storage::Descriptor& users = {});

inline constexpr char kMounted = '+';
inline constexpr char kGoOnAlone = '>';

// Removes a mount whose server has died, which fails every access until then.
void ClearDeadMount(const std::string& folder);

}  // namespace joist::mount
