#include "joist/formats/text_file.h"

#include <unicode/ucnv.h>
#include <unicode/ucnv_cb.h>

#include <algorithm>
#include <array>
#include <utility>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/formats/handle.h"

namespace joist::formats {
namespace {

using namespace std::string_view_literals;
using Converter = Handle<UConverter, ucnv_close>;

// Stands a lone surrogate in for bad input. The UTF-8 side writes its substitute for that.
void MarkBadInput(const void*, UConverterToUnicodeArgs* args, const char*, std::int32_t,
                  UConverterCallbackReason reason, UErrorCode* status) {
  if (reason > UCNV_IRREGULAR) return;
  constexpr UChar kLoneSurrogate = 0xDC00;
  *status = U_ZERO_ERROR;
  ucnv_cbToUWriteUChars(args, &kLoneSurrogate, 1, 0, status);
}

class Transcoder final : public ByteSource {
 public:
  Transcoder(Input input, const std::string& encoding) : input_(std::move(input)) {
    UErrorCode status = U_ZERO_ERROR;
    from_.reset(ucnv_open(encoding.c_str(), &status));
    to_.reset(ucnv_open("UTF-8", &status));
    ucnv_setToUCallBack(from_.get(), MarkBadInput, nullptr, nullptr, nullptr, &status);
    ucnv_setSubstChars(to_.get(), "\xFF", 1, &status);
    if (U_FAILURE(status)) {
      throw UsageError(Formatted("there is no encoding \"{}\"", encoding),
                       {.help = "use a name such as utf-16, windows-1252, latin1 or shift_jis"});
    }
  }

  OrRejection<std::size_t> Read(std::span<char> buffer) override {
    char* out = buffer.data();
    while (out == buffer.data() && !flushed_) {
      const bool last = !input_.Ensure(1);
      const std::string_view window = input_.window();
      const char* in = window.data();
      UErrorCode status = U_ZERO_ERROR;
      ucnv_convertEx(to_.get(), from_.get(), &out, buffer.data() + buffer.size(), &in,
                     in + window.size(), pivot_.data(), &pivot_begin_, &pivot_end_,
                     pivot_.data() + pivot_.size(), /*reset=*/0, /*flush=*/last ? 1 : 0, &status);
      input_.Consume(in - window.data());
      if (status == U_BUFFER_OVERFLOW_ERROR) break;
      if (U_FAILURE(status)) return Reject(kBadEncoding, u_errorName(status));
      flushed_ = last;
    }
    if (out == buffer.data()) {
      if (auto damage = input_.TakeDamage()) return std::unexpected(std::move(*damage));
    }
    return out - buffer.data();
  }

 private:
  Input input_;
  Converter from_;
  Converter to_;
  std::array<UChar, 4096> pivot_{};
  UChar* pivot_begin_ = pivot_.data();
  UChar* pivot_end_ = pivot_.data();
  bool flushed_ = false;
};

// The wide encoding that a byte-order mark or ASCII letters among zero bytes give away.
std::string_view WideEncoding(std::string_view head) {
  if (head.starts_with("\xFF\xFE\0\0"sv) || head.starts_with("\0\0\xFE\xFF"sv)) return "UTF-32";
  if (head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF")) return "UTF-16";
  if (head.size() < 4) return {};
  if (head[0] != 0 && head[1] == 0 && head[2] != 0 && head[3] == 0) return "UTF-16LE";
  if (head[0] == 0 && head[1] != 0 && head[2] == 0 && head[3] != 0) return "UTF-16BE";
  return {};
}

void RefuseUnlessText(const std::string& path, std::string_view head) {
  if (const std::string_view wide = WideEncoding(head); !wide.empty()) {
    throw UsageError(Formatted("{} is encoded as {}", path, wide),
                     {.help = Formatted("pass --encoding {}, or save it as UTF-8", wide)});
  }
  static constexpr std::pair<std::string_view, std::string_view> kSignatures[] = {
      {"PK\x03\x04", "a ZIP archive or an Excel workbook"},
      {"\xD0\xCF\x11\xE0", "an Excel workbook"},
      {"BZh91AY&SY", "compressed with bzip2"},
      {"\xFD\x37zXZ", "compressed with xz"},
      {"PAR1\x15", "a Parquet file"},
      {"version https://git-lfs", "a Git LFS pointer to a file that was not downloaded"}};
  for (const auto& [signature, what] : kSignatures) {
    if (!head.starts_with(signature)) continue;
    throw UsageError(Formatted("{} is {}", path, what),
                     {.help = "a text table must be plain, gzip or zstd"});
  }
  // Pictures and most other binary files have one so early. A later one spoils only its line.
  if (head.substr(0, 16).contains('\0')) {
    throw UsageError(Formatted("{} is not a text file", path),
                     {.help = "a table is JSON Lines, CSV, TSV, a list of URLs, Parquet or Avro"});
  }
}

bool MostLinesEndInLoneCr(std::string_view head) {
  std::ptrdiff_t lone = 0;
  for (std::size_t at = head.find('\r'); at != std::string_view::npos; at = head.find('\r', at)) {
    at = head.find_first_not_of('\r', at);
    if (at == std::string_view::npos || head[at] != '\n') ++lone;
  }
  // Excel for Mac ends rows with CR and breaks lines within a cell with LF, so LFs may be many.
  return lone > 0 && (lone >= std::ranges::count(head, '\n') ||
                      head.find_first_not_of('\r', head.find('\r')) < head.find('\n'));
}

}  // namespace

Input OpenAsUtf8(const std::string& path, const std::string& encoding) {
  Input input(path);
  if (encoding.empty() || ucnv_compareNames(encoding.c_str(), "utf-8") == 0 ||
      ucnv_compareNames(encoding.c_str(), "utf-8-sig") == 0) {
    return input;
  }
  return Input(std::make_unique<Transcoder>(std::move(input), encoding));
}

LineReader OpenTableLines(const std::string& path, const ReadOptions& options, ByteRange range) {
  constexpr std::size_t kHeadBytes = 64 * kKiB;
  Input input = OpenAsUtf8(path, options.encoding);
  input.Ensure(kHeadBytes);
  std::string_view head = input.window().substr(0, kHeadBytes);
  RefuseUnlessText(path, head);
  // The head may end between a CR and its LF.
  if (head.size() == kHeadBytes) head = head.substr(0, head.find_last_not_of('\r') + 1);
  const bool lone_cr = MostLinesEndInLoneCr(head);
  return {std::move(input),
          {.range = range, .max_line_bytes = options.max_line_bytes, .lone_cr = lone_cr}};
}

}  // namespace joist::formats
