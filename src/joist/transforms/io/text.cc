#include "joist/transforms/io/text.h"

#include "joist/formats/line_reader.h"
#include "joist/formats/text.h"

namespace joist {
namespace {

using formats::ReadStatus;

struct ReadLinesFn {
  OffsetRange InitialRestriction(const SourceFile& file) const { return {0, file.size}; }

  std::vector<OffsetRange> SplitRestriction(const SourceFile& file, const OffsetRange& whole,
                                            Context& context) const {
    return whole.Split(internal::PieceBytes(file, context));
  }

  void Process(const SourceFile& file, Tracker<OffsetRange>& tracker, Output<std::string>& out,
               Output<BadRecord>& errors, Context& context) const {
    const auto [begin, end] = tracker.restriction();
    const auto pin = internal::Pin(file);
    formats::Input input(file.path);
    const bool compressed = input.file() == nullptr;
    formats::LineReader lines(std::move(input),
                              {.range = {std::uint64_t(begin), std::uint64_t(end)},
                               .max_line_bytes = options.max_line_bytes});
    std::string_view line;
    // The first line starts at 0 even after a byte-order mark.
    for (std::uint64_t start = begin == 0 ? 0 : lines.next_offset();
         compressed || tracker.TryClaim(static_cast<std::int64_t>(start));
         start = lines.next_offset()) {
      const ReadStatus status = lines.Next(line);
      if (status == ReadStatus::kEnd) return;
      context.ThrowIfCancelled();
      if (status == ReadStatus::kRecord) [[likely]] {
        formats::Overwrite(out.Slot(), line);
        out.Commit();
      } else {
        internal::Report(file, lines.line(), lines.rejection(), keep_errors, errors);
      }
    }
  }

  ReadTextOptions options;
  bool keep_errors;
};

}  // namespace

FileRead<std::string> ReadText(std::string pattern, ReadTextOptions options) {
  return {"ReadText", std::move(pattern), [options](const internal::ReadInput& input) {
            return internal::ApplyDoFn(input.files, ReadLinesFn{options, input.keep_errors});
          }};
}

}  // namespace joist
