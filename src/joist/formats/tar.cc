#include "joist/formats/tar.h"

#include <archive.h>
#include <archive_entry.h>

#include <exception>
#include <utility>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/formats/handle.h"
#include "joist/formats/input.h"
#include "joist/formats/reader.h"

namespace joist::formats {
namespace {

std::string_view ErrorOf(archive* tar) {
  const char* text = archive_error_string(tar);
  return text != nullptr ? text : "unknown fault";
}

}  // namespace

struct TarReader::State {
  explicit State(const std::string& path) : input(path) {}

  // Exceptions must not pass through libarchive, so they wait in `failure`.
  static la_ssize_t Supply(archive*, void* self, const void** bytes) {
    State& state = *static_cast<State*>(self);
    try {
      state.exhausted = !state.input.Ensure(1);
    } catch (...) {
      state.failure = std::current_exception();
      return -1;
    }
    const std::string_view window = state.input.window();
    state.input.Consume(window.size());
    *bytes = window.data();
    return std::ssize(window);
  }

  std::unexpected<Rejection> Stop(std::string_view why) {
    if (failure) std::rethrow_exception(failure);
    stopped = true;
    if (auto damage = input.TakeDamage()) return std::unexpected(std::move(*damage));
    if (exhausted) return Reject(kTruncatedFile, "the archive is cut off");
    return Reject(kMalformed, Formatted("the archive is damaged ({}); the rest is lost", why));
  }

  // A whole archive ends with blocks of zeros, and a compressed one with its checksum.
  OrRejection<bool> End() {
    if (archive_filter_bytes(tar.get(), 0) == archive_read_header_position(tar.get())) {
      return Stop("it has no ending");
    }
    stopped = true;
    while (input.Fill()) input.Consume(input.window().size());
    if (auto damage = input.TakeDamage()) return std::unexpected(std::move(*damage));
    return false;
  }

  Input input;
  bool exhausted = false;
  bool stopped = false;
  std::exception_ptr failure;
  std::string name;
  std::int64_t size = 0;
  Handle<archive, archive_read_free> tar{archive_read_new()};
};

TarReader::TarReader(const std::string& path) : state_(std::make_unique<State>(path)) {
  archive* tar = state_->tar.get();
  archive_read_support_format_tar(tar);
  // Names stay the bytes that they are, whatever the locale.
  archive_read_set_format_option(tar, "tar", "compat-2x", "1");
  archive_read_set_format_option(tar, "tar", "mac-ext", nullptr);
  if (archive_read_open(tar, state_.get(), nullptr, State::Supply, nullptr) != ARCHIVE_OK) {
    if (state_->failure) std::rethrow_exception(state_->failure);
    throw Error(Formatted("{} is not a tar archive", path), {.cause = std::string(ErrorOf(tar))});
  }
}

TarReader::~TarReader() = default;

OrRejection<bool> TarReader::Next() {
  State& state = *state_;
  while (!state.stopped) {
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(state.tar.get(), &entry);
    if (status == ARCHIVE_EOF) return state.End();
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN) return state.Stop(ErrorOf(state.tar.get()));
    const char* name = archive_entry_pathname(entry);
    if (name == nullptr) return state.Stop("a name cannot be read");
    if (archive_entry_filetype(entry) != AE_IFREG) continue;
    state.name = name;
    state.size = archive_entry_size(entry);
    return true;
  }
  return false;
}

const std::string& TarReader::name() const { return state_->name; }

OrRejection<void> TarReader::Read(std::string& contents) {
  State& state = *state_;
  if (std::cmp_greater(state.size, kMaxRecordBytes)) {
    return state.Stop(Formatted("a file is over the limit of {}", FormatBytes(kMaxRecordBytes)));
  }
  contents.clear();
  while (std::ssize(contents) < state.size) {
    const void* bytes = nullptr;
    std::size_t count = 0;
    la_int64_t offset = 0;
    if (archive_read_data_block(state.tar.get(), &bytes, &count, &offset) != ARCHIVE_OK) {
      return state.Stop(ErrorOf(state.tar.get()));
    }
    if (offset != std::ssize(contents)) return state.Stop("it holds a sparse file");
    contents.append(static_cast<const char*>(bytes), count);
  }
  return {};
}

struct TarWriter::State {
  static la_ssize_t Take(archive*, void* self, const void* bytes, std::size_t count) {
    State& state = *static_cast<State*>(self);
    try {
      if (state.out != nullptr) state.out->Write({static_cast<const char*>(bytes), count});
      return static_cast<la_ssize_t>(count);
    } catch (...) {
      state.failure = std::current_exception();
      return -1;
    }
  }

  void Check(bool ok) const {
    if (failure) std::rethrow_exception(failure);
    if (!ok) throw Error("cannot write the archive", {.cause = std::string(ErrorOf(tar.get()))});
  }

  storage::OutputStream* out = nullptr;
  std::exception_ptr failure;
  Handle<archive_entry, archive_entry_free> entry{archive_entry_new()};
  Handle<archive, archive_write_free> tar{archive_write_new()};
};

TarWriter::TarWriter(storage::OutputStream& out) : state_(std::make_unique<State>()) {
  state_->out = &out;
  archive* tar = state_->tar.get();
  // GNU's format takes a name of any length as plain bytes; pax would convert it by the locale.
  archive_write_set_format_gnutar(tar);
  archive_write_set_bytes_per_block(tar, 0);
  state_->Check(archive_write_open(tar, state_.get(), nullptr, State::Take, nullptr) == ARCHIVE_OK);
  archive_entry_set_mode(state_->entry.get(), AE_IFREG | 0644);
}

// libarchive writes the ending when it is freed, which would make half an archive look whole.
TarWriter::~TarWriter() { state_->out = nullptr; }

void TarWriter::Add(const std::string& name, std::string_view contents) {
  archive* tar = state_->tar.get();
  archive_entry_copy_pathname(state_->entry.get(), name.c_str());
  archive_entry_set_size(state_->entry.get(), std::ssize(contents));
  state_->Check(archive_write_header(tar, state_->entry.get()) == ARCHIVE_OK &&
                archive_write_data(tar, contents.data(), contents.size()) == std::ssize(contents));
}

void TarWriter::Finish() { state_->Check(archive_write_close(state_->tar.get()) == ARCHIVE_OK); }

}  // namespace joist::formats
