#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "joist/model/row.h"
#include "joist/transforms/dataset/layout.h"

namespace joist::dataset {

// Every sample starts with these fields. The kept columns follow.
enum SampleField { kId, kUrl, kCaption, kImage, kFirstKept };

// Throws UsageError when a kept column has a name that the format uses itself.
Schema SampleSchema(std::span<const Field> kept, Format format);

struct ShardFormat {
  Format format = Format::kAvro;
  std::string image_extension;
  Schema samples;
};

struct ShardFile {
  std::int64_t bytes = 0;
  // Of the file. For a folder: of its images in the order of its index, and then that index.
  std::string sha256;
};

// Writes samples in the shape that a format's loaders expect.
class ShardWriter {
 public:
  static std::unique_ptr<ShardWriter> Open(const std::string& path, const ShardFormat& format);
  virtual ~ShardWriter() = default;

  // `number` is unique in the dataset, and names the sample's files. Ids could not: they may
  // repeat, and hold dots and slashes. May take the sample's values.
  virtual void Write(std::int64_t number, Row& sample) = 0;
  // Returns once the shard would survive a power cut.
  virtual ShardFile Finish() = 0;
};

}  // namespace joist::dataset
