#include "joist/transforms/io/read_ahead.h"

#include <atomic>
#include <future>
#include <utility>
#include <vector>

#include "joist/formats/compression.h"
#include "joist/formats/row_block.h"

namespace joist::internal {
namespace {

constexpr std::int64_t kSmallFileBytes = 64 * kKiB;

// Enough of a file that starting a thread for it costs little.
struct Stretch {
  static constexpr std::size_t kBytes = kMiB;
  static constexpr std::size_t kFaults = 1024;

  struct Fault {
    std::size_t offset;  // In `rows`, of the row that follows it.
    std::int64_t line;
    Rejection why;
  };

  void Fill(formats::RowReader& reader, bool as_columns) {
    rows.Clear();
    faults.clear();
    ColumnBatch batch;
    for (Row row; rows.size() < kBytes && faults.size() < kFaults && !last;) {
      const formats::ReadStatus status = as_columns ? reader.NextColumns(batch) : reader.Next(row);
      if (status == formats::ReadStatus::kRecord && as_columns) {
        for (const ColumnBatch::Position position : batch.rows) {
          formats::PackRow(batch, position, reader.schema(), rows);
        }
      } else if (status == formats::ReadStatus::kRecord) {
        formats::PackRow(row, reader.schema(), rows);
      } else if (status == formats::ReadStatus::kRejected) {
        faults.push_back({rows.size(), reader.line(), reader.rejection()});
      } else {
        last = true;
      }
    }
  }

  ByteWriter rows;
  std::vector<Fault> faults;
  bool last = false;
};

// Counts the files of this process that are being read ahead.
struct Turn {
  Turn() = default;
  Turn(const Turn&) = delete;
  ~Turn() { --taken; }

  static inline std::atomic<int> taken = 0;
  int number = ++taken;
};

}  // namespace

bool ReadAhead(const SourceFile& file, formats::RowReader& reader, bool as_columns,
               Context& context, const std::function<void(const ColumnBatch&)>& take,
               const std::function<void(std::int64_t line, const Rejection&)>& reject) {
  if (formats::CompressionFromName(file.path) == formats::Compression::kNone ||
      file.size < kSmallFileBytes || reader.schema().size() == 0) {
    return false;
  }
  const Turn turn;
  if (std::cmp_greater(2 * turn.number, context.threads())) return false;

  formats::RowUnpacker unpacker(reader.schema());
  const auto take_all = [&](std::string_view rows) {
    for (ByteReader block(rows); !block.empty();) take(unpacker.Take(block));
  };
  const auto fill = [&reader, as_columns](Stretch stretch) {
    stretch.Fill(reader, as_columns);
    return stretch;
  };
  // If a callback throws, the future's destructor waits for the thread.
  std::future<Stretch> next = std::async(std::launch::async, fill, Stretch());
  for (Stretch current; !current.last;) {
    context.ThrowIfCancelled();
    Stretch spare = std::exchange(current, next.get());
    if (!current.last) next = std::async(std::launch::async, fill, std::move(spare));
    std::size_t begin = 0;
    for (const Stretch::Fault& fault : current.faults) {
      take_all(current.rows.view().substr(begin, fault.offset - begin));
      reject(fault.line, fault.why);
      begin = fault.offset;
    }
    take_all(current.rows.view().substr(begin));
  }
  return true;
}

}  // namespace joist::internal
