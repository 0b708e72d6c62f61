#include "joist/mount/names.h"

#include <algorithm>
#include <cerrno>
#include <climits>
#include <utility>

#include "joist/base/format.h"
#include "joist/mount/failure.h"
#include "joist/mount/scan.h"
#include "joist/storage/parallel.h"

namespace joist::mount {
namespace {

// Copies every object or, as far as it can see to that, none.
std::vector<storage::Object> CopyAll(
    storage::Bucket& bucket, const std::vector<storage::Object>& objects,
    const std::function<std::string(const std::string&)>& renamed) {
  std::vector<storage::Object> copies(objects.size());
  try {
    storage::InParallel(objects.size(), storage::kRequestsAtOnce, [&](std::size_t index) {
      copies[index] = bucket.Copy(objects[index], renamed(objects[index].name), 0);
    });
  } catch (const storage::BucketError&) {
    storage::InParallel(copies.size(), storage::kRequestsAtOnce, [&](std::size_t index) {
      if (copies[index].generation != 0)
        bucket.Delete(copies[index].name, copies[index].generation);
    });
    throw;
  }
  return copies;
}

}  // namespace

// The node that the kernel means, however long ago it was checked: the preconditions see to that.
NodePtr Names::Known(const NodePtr& folder, const std::string& name) {
  NodePtr node = tree_.Child(folder, name);
  if (!node) throw Failure(ESTALE);
  return node;
}

Source Names::NewPlace(const NodePtr& folder, const std::string& name, std::string_view suffix) {
  Source place = tree_.Locate(folder);
  if (!IsShown(place, name)) throw Failure(EPERM);
  place.name += name;
  place.name += suffix;
  if (const int fault = NameFault(place.name)) throw Failure(fault);
  return place;
}

storage::Object Names::Claim(const NodePtr& folder, const std::string& name,
                             std::string_view suffix, std::string_view bytes,
                             storage::Metadata metadata) {
  const Source place = NewPlace(folder, name, suffix);
  try {
    return place.bucket().Put(place.name, bytes,
                              {.if_generation = 0, .metadata = std::move(metadata)});
  } catch (const storage::BucketError& error) {
    if (error.kind() != storage::BucketError::Kind::kChanged) throw;
    // Many machines make one output folder at once, and each goes on to use it.
    tree_.Expire(folder, name);
    throw Failure(EEXIST);
  }
}

NodePtr Names::CreateFile(const NodePtr& folder, const std::string& name) {
  const Tree::Change change(tree_, {folder});
  NewPlace(folder, name);
  if (tree_.Child(folder, name)) throw Failure(ESTALE);  // A listing has found it since.
  return tree_.AddFile(folder, name, {.mtime_nanos = NowNanos()});
}

NodePtr Names::MakeFolder(const NodePtr& folder, const std::string& name) {
  const Tree::Change change(tree_, {folder});
  Claim(folder, name, "/", "", {});
  return tree_.AddFolder(folder, name, folder->folder->volume, /*empty=*/true);
}

NodePtr Names::MakeLink(const NodePtr& folder, const std::string& name, const std::string& target) {
  const Tree::Change change(tree_, {folder});
  if (NameFault(target) == EINVAL) throw Failure(EINVAL);
  return tree_.AddFile(folder, name,
                       VersionOf(Claim(folder, name, "", target, LinkMetadata(target))));
}

std::string Names::ReadLink(const NodePtr& link) {
  const Source source = tree_.Locate(link);
  if (!source.version.link) throw Failure(EINVAL);
  if (!source.version.link->empty()) return *source.version.link;
  if (source.version.size >= PATH_MAX) throw Failure(ENAMETOOLONG);
  std::string target(source.version.size, '\0');
  if (!target.empty()) Origin(resources_, source).Fetch(0, target);
  return target;
}

void Names::Unlink(const NodePtr& folder, const std::string& name) {
  const NodePtr node = Known(folder, name);
  if (node->folder) throw Failure(EISDIR);
  const Tree::Change change(tree_, {node});
  files_.Hold(node)->Unlink();
}

// The folder's own object, if it has one. Throws ENOTEMPTY when it has more.
std::optional<storage::Object> Names::MarkerOfEmpty(const NodePtr& folder) {
  if (tree_.HasPendingFiles(folder)) throw Failure(ENOTEMPTY);
  const Source place = tree_.Locate(folder);
  std::optional<storage::Object> marker;
  storage::ListPage page;
  do {
    page = place.bucket().List({.prefix = place.name, .page_size = 2}, page.next);
    for (const storage::Object& object : page.objects) {
      if (object.name != place.name) throw Failure(ENOTEMPTY);
      marker = object;
    }
  } while (!page.next.empty());
  return marker;
}

void Names::RemoveFolder(const NodePtr& folder, const std::string& name) {
  if (folder->folder->volume == nullptr) throw Failure(EPERM);
  const NodePtr node = Known(folder, name);
  if (!node->folder) throw Failure(ENOTDIR);
  const Tree::Change change(tree_, {node});
  if (const std::optional<storage::Object> marker = MarkerOfEmpty(node)) {
    node->folder->volume->bucket->Delete(marker->name, marker->generation);
  }
  tree_.Remove(node);
}

void Names::Rename(const NodePtr& folder, const std::string& name, const NodePtr& new_folder,
                   const std::string& new_name, bool may_replace) {
  if (folder->folder->volume == nullptr || new_folder->folder->volume == nullptr) {
    throw Failure(EPERM);
  }
  if (folder->folder->volume != new_folder->folder->volume) throw Failure(EXDEV);
  const NodePtr node = Known(folder, name);
  const NodePtr replaced = tree_.Child(new_folder, new_name);
  if (replaced && !may_replace) throw Failure(EEXIST);
  if (replaced && !node->folder != !replaced->folder)
    throw Failure(node->folder ? ENOTDIR : EISDIR);
  if (node->folder) return RenameFolder(node, new_folder, new_name, replaced);

  const Tree::Change change(tree_, {node, new_folder, replaced});
  NewPlace(new_folder, new_name);
  try {
    const auto move = [&](const Version& there) {
      files_.Hold(node)->Rename(new_folder, new_name, there);
    };
    replaced ? files_.Hold(replaced)->WhileStill(move) : move({});
  } catch (const storage::BucketError& error) {
    if (ErrnoOf(error) != ESTALE) throw;
    // The kernel tries once more, with both names as they are now.
    tree_.Expire(folder, name);
    tree_.Expire(new_folder, new_name);
    throw Failure(ESTALE);
  }
}

// Everything is copied before anything is deleted, so that a failure loses nothing.
void Names::RenameFolder(const NodePtr& node, const NodePtr& new_folder,
                         const std::string& new_name, const NodePtr& replaced) {
  const auto [old_folder, old_name] = tree_.PlaceOf(node);
  Tree::Change change(tree_, {old_folder, new_folder, replaced});
  change.Freeze(node);
  const Source from = tree_.Locate(node);
  const Source to = NewPlace(new_folder, new_name, "/");
  storage::Bucket& bucket = from.bucket();
  const auto renamed = [&](const std::string& name) {
    return to.name + name.substr(from.name.size());
  };

  const std::vector<storage::Object> objects = bucket.ListAll({.prefix = from.name}).objects;
  const std::uint64_t limit = resources_.settings.rename_dir_limit;
  if (objects.size() > limit) {
    throw Failure(EMFILE, Formatted("{} has more objects than --rename-dir-limit={} allows",
                                    from.path(), limit));
  }
  std::vector<storage::Object> to_copy;
  const bool has_marker = replaced && MarkerOfEmpty(replaced);
  for (const storage::Object& object : objects) {
    if (const int fault = NameFault(renamed(object.name))) throw Failure(fault);
    if (object.name != from.name || !has_marker) to_copy.push_back(object);
  }
  const std::vector<storage::Object> copies = CopyAll(bucket, to_copy, renamed);

  tree_.Move(node, new_folder, new_name, [&](const std::string& name, Version& version) {
    const auto old = std::ranges::lower_bound(to_copy, name, {}, &storage::Object::name);
    if (old != to_copy.end() && old->name == name && old->generation == version.generation) {
      version.generation = copies[old - to_copy.begin()].generation;
    }
  });
  for (const std::shared_ptr<OpenFile>& file : files_.AllOpen()) {
    if (tree_.IsBeneath(file->node(), node)) file->Follow();
  }
  storage::InParallel(objects.size(), storage::kRequestsAtOnce, [&](std::size_t index) {
    try {
      bucket.Delete(objects[index].name, objects[index].generation);
    } catch (const storage::BucketError& error) {
      // Somebody has written the old name since it was copied, which comes after the rename.
      if (error.kind() == storage::BucketError::Kind::kChanged) return;
      // The kernel will keep the old name for this inode, which must not lead to the new objects.
      tree_.Retire(node, Node::State::kStale);
      tree_.Expire(old_folder, old_name);
      resources_.expire(node->number);
      throw;
    }
  });
}

}  // namespace joist::mount
