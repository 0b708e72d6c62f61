#pragma once

// What all writers of files share.

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "joist/transforms/core/group_by_key.h"
#include "joist/transforms/core/par_do.h"
#include "joist/transforms/io/sink.h"

namespace joist {
namespace internal {

// Writes one file for each bundle.
template <typename T>
struct WriteBundleFn {
  void Process(const T& element, Output<WrittenShard>&) {
    if (!file) file = std::make_shared<ShardFile>(*sink);
    file->Write(element);
  }
  void FinishBundle(Output<WrittenShard>& out) {
    if (file) out({.path = std::exchange(file, nullptr)->Finish()});
  }

  std::shared_ptr<const Sink> sink;
  std::shared_ptr<ShardFile> file;
};

template <typename T>
PCollection<WrittenShard> WriteBundles(const PCollection<T>& input,
                                       const std::shared_ptr<const Sink>& sink) {
  return ApplyDoFn(input, WriteBundleFn<T>{sink});
}

// Rows may also come as columns.
PCollection<WrittenShard> WriteBundles(const PCollection<Row>& input,
                                       const std::shared_ptr<const Sink>& sink);

template <typename T>
struct AssignShardFn {
  void Process(const T& element, Output<KV<std::int64_t, Owned<T>>>& out) {
    out.Slot().key = next++ % count;
    out.Slot().value = element;
    out.Commit();
  }

  std::int64_t count;
  std::int64_t next = 0;
};

// Writes one file for each shard of each pane.
template <typename T>
struct WriteGroupFn {
  void Process(const KV<std::int64_t, Iterable<T>>& group, Output<WrittenShard>& out,
               Context& context) const {
    ShardFile file(*sink);
    for (const T& element : group.value) {
      context.ThrowIfCancelled();
      file.Write(element);
    }
    out({file.Finish(), ShardNames::Label(context.window(), context.pane()), group.key, count});
  }

  std::shared_ptr<const Sink> sink;
  std::int64_t count;
};

// Deals the elements to `count` files for each pane.
template <typename T>
PCollection<WrittenShard> WriteShards(const PCollection<T>& input,
                                      const std::shared_ptr<const Sink>& sink, std::int64_t count) {
  const auto keyed = input | ParDo(AssignShardFn<T>{count}).Named("AssignShards");
  const auto groups = keyed.WithSchema(input.collection()->schema) | GroupByKey();
  return ApplyDoFn(groups, WriteGroupFn<Owned<T>>{sink, count});
}

// Rows may cross the shuffle in blocks.
PCollection<WrittenShard> WriteShards(const PCollection<Row>& input,
                                      const std::shared_ptr<const Sink>& sink, std::int64_t count);

template <typename T>
PCollection<std::string> ExpandWrite(const PCollection<T>& input, const std::string& prefix,
                                     const ShardOptions& options, const SinkFormat& format) {
  const auto sink = Sink::Make(input.pipeline(), prefix, options, format, input.schema());
  const std::int64_t count = std::max<std::int64_t>(options.num_shards, 1);
  if (options.num_shards == 0 && input.bounded() && input.windowing().fn.is_global()) {
    return Finalize(WriteBundles(input, sink), sink, count);
  }
  return Finalize(WriteShards(input, sink, count), sink, count);
}

// Compiled once, so that a pipeline that writes them compiles quickly.
extern template PCollection<std::string> ExpandWrite(const PCollection<std::string>&,
                                                     const std::string&, const ShardOptions&,
                                                     const SinkFormat&);
extern template PCollection<std::string> ExpandWrite(const PCollection<Row>&, const std::string&,
                                                     const ShardOptions&, const SinkFormat&);

}  // namespace internal

// Writes a collection as shards, and gives their paths. No file has its final name before it is
// whole, and a job that fails or is cancelled leaves an earlier output as it was.
template <bool kLines>
class FileWrite : public Transform {
 public:
  FileWrite(std::string name, std::string prefix, ShardOptions options,
            internal::SinkFormat format = {})
      : Transform(std::move(name)),
        prefix_(std::move(prefix)),
        options_(std::move(options)),
        format_(std::move(format)) {}

  template <typename T>
  PCollection<std::string> Expand(const PCollection<T>& input) const {
    static_assert(!kLines || std::convertible_to<const T&, std::string_view>,
                  "WriteText takes strings: format the elements with Map first");
    static_assert(kLines || std::same_as<T, Row> || HasSchema<T>,
                  "this writer takes Rows, or structs that have JOIST_SCHEMA");
    return internal::ExpandWrite(input, prefix_, options_, format_);
  }

 private:
  std::string prefix_;
  ShardOptions options_;
  internal::SinkFormat format_;
};

using LineWrite = FileWrite<true>;
using RowWrite = FileWrite<false>;

}  // namespace joist
