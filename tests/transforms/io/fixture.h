#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "joist/launch/job.h"
#include "joist/transforms/core/create.h"
#include "joist/transforms/core/map.h"
#include "joist/transforms/io/io.h"
#include "tests/storage/scratch_folder.h"

namespace joist {

using storage::Put;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using testing::UnorderedElementsAre;

// The elements of a collection, once its job has run.
template <typename T>
std::shared_ptr<std::vector<T>> Collect(const PCollection<T>& input) {
  auto elements = std::make_shared<std::vector<T>>();
  input | ParDo([elements, mutex = std::make_shared<std::mutex>()](const T& element) {
    const std::scoped_lock lock(*mutex);
    elements->push_back(element);
  });
  return elements;
}

class IoTest : public testing::Test {
 protected:
  static PipelineOptions Options() {
    PipelineOptions options;
    options.threads = 3;
    return options;
  }

  std::vector<std::string> NamesIn(const std::string& name) const {
    std::vector<std::string> names;
    for (const auto& file : storage::FileSystemFor(folder_.path()).List(folder_ / name)) {
      names.push_back(storage::BaseName(file.path));
    }
    return names;
  }

  static std::vector<std::string> SortedLines(const std::string& pattern) {
    Pipeline p(Options());
    const auto lines = Collect(p | ReadText(pattern));
    joist::Run(p);
    std::ranges::sort(*lines);
    return *lines;
  }

  storage::ScratchFolder folder_;
  Pipeline p_{Options()};
};

}  // namespace joist
