#include <gmock/gmock.h>

#include <algorithm>
#include <limits>
#include <random>
#include <vector>

#include "joist/portable/recipe.h"
#include "joist/portable/wire/codec.h"
#include "joist/portable/wire/splitter.h"
#include "joist/portable/worker_errors.h"
#include "joist/transforms/core/create.h"

namespace joist::portable {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;
using Pair = KV<std::string, std::int64_t>;
using Elements = std::vector<std::pair<Meta, Pair>>;

struct Gather final : exec::Receiver {
  void Receive(const exec::Delivery& delivery) override {
    for (const exec::Run& run : delivery.runs) {
      for (std::size_t i = run.begin; i < run.end; ++i) {
        elements.emplace_back(run.meta, Batch<Pair>::ItemsOf(delivery.batch)[i]);
      }
    }
  }

  Elements elements;
};

class CodecTest : public testing::Test {
 protected:
  std::string Write(const Elements& elements) {
    std::string stream;
    ElementWriter writer(codec_, [&](std::string_view block) { stream += block; });
    exec::Emitter out(collection_, 7);
    out.Connect(writer);
    for (const auto& [meta, pair] : elements) Output<Pair>(out).In(meta, pair);
    out.Flush();
    writer.Flush();
    return stream;
  }

  Elements ReadInRandomBlocks(std::string_view stream) {
    Gather gather;
    exec::Emitter out(collection_, 5);
    out.Connect(gather);
    ElementReader reader(codec_, out, blocks_, {});
    const auto consume = [&](ByteReader& in) {
      while (reader.Parse(in)) reader.Emit();
      out.Flush();
    };
    Reassembler blocks;
    while (!stream.empty()) {
      const std::string block(stream.substr(0, random_() % 100));
      stream.remove_prefix(block.size());
      blocks.Add(block, consume);
    }
    blocks.Finish(consume);
    return gather.elements;
  }

  std::mt19937 random_{1};  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  const Collection collection_{.type = ElementType::Of<Pair>()};
  const ElementCodec codec_{ValueCodec({.kind = WireCoder::kKv, .parts = {{}, {}}}, collection_),
                            /*global_window=*/false};
  exec::BlockStore blocks_{1 << 20, "."};
};

TEST_F(CodecTest, ElementsSurviveBeingCutAnywhere) {
  Elements elements;
  for (std::int64_t i = 0; i < 2000; ++i) {
    const std::int64_t time = i / 3 - 50;
    const Meta meta{Timestamp{time}, {Timestamp{time}, Timestamp{time + 9}}};
    elements.emplace_back(meta, Pair{std::string(random_() % (i % 50 == 0 ? 3000 : 9), 'x'), -i});
  }
  EXPECT_TRUE(ReadInRandomBlocks(Write(elements)) == elements);
}

TEST_F(CodecTest, AStreamThatEndsWithinAnElementIsAnError) {
  const std::string stream = Write({{Meta(), {"key", 1}}});
  for (std::size_t size = 1; size < stream.size(); ++size) {
    EXPECT_THROW(ReadInRandomBlocks(stream.substr(0, size)), Error) << size;
  }
}

TEST(WindowsTest, ADamagedCountOfGlobalWindowsIsRefusedAtOnce) {
  ByteReader in("\x7f\xff\xff\xff");
  std::vector<Window> windows;
  EXPECT_THROW(ReadWindows(/*global=*/true, in, windows), Error);
  EXPECT_EQ(windows.size(), 1);
}

TEST(SplitterTest, ABundleStopsWhereItSaidItWould) {
  Splitter splitter;
  splitter.Start();
  ASSERT_EQ(splitter.Take(4), 4);
  const std::vector<std::int64_t> allowed = {2, 9, 30};

  const auto split = splitter.TrySplit({.keep = 0.1, .estimated_elements = 40, .allowed = allowed});

  ASSERT_TRUE(split);
  EXPECT_EQ(split->first_residual, 9);
  EXPECT_EQ(splitter.Take(100), 5);
  EXPECT_EQ(splitter.Take(100), 0);
  EXPECT_FALSE(splitter.TrySplit({.keep = 0}));
}

TEST(SplitterTest, AnEndlessRangeIsCutOnlyForACheckpointAfterAClaim) {
  Batch<KV<int, OffsetRange>> batch(1);
  batch.ItemsOf(batch)[0].value = {0, std::numeric_limits<std::int64_t>::max()};
  Splitter splitter(/*endless=*/true);
  splitter.Start();
  splitter.Take(1);
  splitter.SetPiece("", /*in_one_window=*/true);
  splitter.Begin(batch, 0, Meta());
  const auto cut = [&](double keep) {
    return splitter.TrySplit({.keep = keep}).value_or(Splitter::Split()).cut;
  };
  EXPECT_FALSE(cut(0));
  ASSERT_TRUE(splitter.TryClaim(7));
  EXPECT_FALSE(cut(0.5));

  EXPECT_EQ(cut(0).value().residual.begin, 8);
  EXPECT_FALSE(splitter.TryClaim(8));
}

TEST(WorkerErrorTest, AnErrorComesBackFromWithinAStackTrace) {
  const UsageError sent("bad",
                        {.at = "a:1", .cause = "two\nlines", .element = "3", .help = "mend"});
  const std::string trace = "Exception: " + QuoteForRunner(sent) + "\n\tat Runner.run";
  EXPECT_THAT([&] { ThrowIfQuotesWorker(trace); },
              ThrowsMessage<UsageError>(testing::StrEq(sent.what())));
  EXPECT_NO_THROW(ThrowIfQuotesWorker("Exception: out of memory"));
}

TEST(RecipeTest, AFunctionThatNoWorkerCouldRebuildIsRefusedByName) {
  Pipeline p;
  p | Create({1}).Named("Mine");
  const Recipes recipes(p, /*in_process=*/false);
  EXPECT_THAT([&] { recipes.ReferenceTo(*p.graph().steps.back(), StepReference::kRun); },
              ThrowsMessage<UsageError>(HasSubstr("\"Mine\" cannot run in another process")));
}

}  // namespace
}  // namespace joist::portable
