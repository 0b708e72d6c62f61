// touch_bucket ENDPOINT [KEY_FILE]: one listing and one write, with Google's credentials.

#include "joist/base/log.h"
#include "joist/storage/bucket.h"

int main(int argc, char** argv) try {
  using namespace joist::storage;
  BucketSettings settings{.endpoint = argv[1]};
  if (argc > 2) settings.credentials = {Credentials::Kind::kKeyFile, argv[2]};
  const auto bucket = OpenBucket("bucket", settings);
  bucket->List({}, "");
  bucket->Put("touched", "", {});
} catch (const joist::Error& error) {
  joist::Log(error.what());
  return 1;
}
