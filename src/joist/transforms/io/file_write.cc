#include "joist/transforms/io/file_write.h"

namespace joist::internal {

template PCollection<std::string> ExpandWrite(const PCollection<std::string>&, const std::string&,
                                              const ShardOptions&, const SinkFormat&);
template PCollection<std::string> ExpandWrite(const PCollection<Row>&, const std::string&,
                                              const ShardOptions&, const SinkFormat&);

}  // namespace joist::internal
