#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "joist/base/error.h"
#include "joist/model/graph.h"
#include "joist/model/options.h"

namespace joist {

// A graph of transforms, built with `|` and then run. Not thread-safe. What cannot run is refused
// with UsageError as it is added.
class Pipeline {
 public:
  explicit Pipeline(PipelineOptions options = {});
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline();

  const PipelineOptions& options() const { return options_; }
  // Before this machine's defaults were filled in: a worker has its own.
  const PipelineOptions& requested_options() const { return requested_; }
  // The value of the flag --NAME. Without a fallback, a missing one throws UsageError.
  std::string option(std::string_view name);
  std::string option(std::string_view name, std::string_view fallback);
  std::int64_t option(std::string_view name, std::int64_t fallback);
  // The arguments that no call of option() has asked for.
  const std::vector<std::string>& unread_arguments() const { return unread_; }

  // The result of `fn`, which is called once for each name and recorded in the graph. Whatever may
  // differ between two builds of the graph, such as a clock or a folder's listing, goes here.
  template <typename Fn>
  auto Once(std::string_view name, Fn fn) {
    using T = decltype(fn());
    static_assert(Storable<T>, "the result of Once needs a coder: see JOIST_SCHEMA");
    return Decode<T>(OnceEncoded(name, [&] { return Encode(fn()); }));
  }

  // Calls `fn` after the job has run, however it ended.
  void Finally(std::function<void()> fn) { graph_.finalizers.push_back(std::move(fn)); }

  // The rest is for those who write primitive transforms and runners.

  // While it lives, steps are named under `name`, which is numbered if it is taken.
  class Scope {
   public:
    Scope(Pipeline& pipeline, std::string_view name);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    Pipeline& pipeline_;
    std::string outer_;
  };
  const std::string& scope() const { return scope_; }

  // Names the step for the current scope, and gives it outputs windowed like its inputs.
  Step& AddStep(Step step, const std::vector<ElementType>& outputs);
  Graph& graph() { return graph_; }
  const Graph& graph() const { return graph_; }

 private:
  struct Names;

  std::optional<std::string> FindOption(std::string_view name);
  std::string OnceEncoded(std::string_view name, const std::function<std::string()>& fn);

  PipelineOptions requested_;
  PipelineOptions options_;
  std::vector<std::string> unread_;
  Graph graph_;
  std::string scope_;
  std::unique_ptr<Names> names_;
};

// A handle to the elements between two steps. Valid as long as its pipeline.
template <typename T>
class PCollection {
 public:
  using Element = T;

  PCollection() = default;
  explicit PCollection(Collection* collection) : collection_(collection) {}

  Pipeline& pipeline() const { return *collection_->pipeline; }
  const Windowing& windowing() const { return collection_->windowing; }
  // False when elements may arrive without end.
  bool bounded() const { return collection_->bounded; }

  // A struct's schema, or the declared one of the Rows that are the elements or their values.
  Schema schema() const {
    if constexpr (HasSchema<T>) return SchemaOf<T>();
    return collection_->schema;
  }
  // Declares the schema of those Rows.
  PCollection WithSchema(Schema schema) const {
    collection_->schema = schema;
    return *this;
  }

  Collection* collection() const { return collection_; }

 private:
  Collection* collection_ = nullptr;
};

// The base of every transform. A derived class has `Expand(input)`, where the input is a
// Pipeline&, a PCollection, or a vector or tuple of them.
class Transform {
 public:
  explicit Transform(std::string name) : name_(std::move(name)) {}

  template <typename Self>
  Self Named(this Self self, std::string_view name) {
    static_cast<Transform&>(self).name_ = name;
    return self;
  }
  const std::string& name() const { return name_; }

 private:
  std::string name_;
};

// A transform made of a function from its input to its output.
template <typename Fn>
class Composite : public Transform {
 public:
  Composite(std::string name, Fn fn) : Transform(std::move(name)), fn_(std::move(fn)) {}

  template <typename Input>
  auto Expand(Input&& input) const {
    return fn_(std::forward<Input>(input));
  }

 private:
  Fn fn_;
};

// A composite whose type can be written in a header, with its body in a source file.
template <typename Input, typename Result>
using PTransform = Composite<std::function<Result(Input)>>;

inline Pipeline& PipelineOf(Pipeline& pipeline) { return pipeline; }
template <typename T>
Pipeline& PipelineOf(const PCollection<T>& input) {
  return input.pipeline();
}
template <typename T>
Pipeline& PipelineOf(const std::vector<PCollection<T>>& inputs) {
  if (inputs.empty()) throw UsageError("a transform was applied to an empty list of collections");
  return inputs.front().pipeline();
}
template <typename... Ts>
Pipeline& PipelineOf(const std::tuple<PCollection<Ts>...>& inputs) {
  return std::get<0>(inputs).pipeline();
}

template <typename Input, std::derived_from<Transform> T>
auto operator|(Input&& input, const T& transform) {
  const Pipeline::Scope scope(PipelineOf(input), transform.name());
  return transform.Expand(std::forward<Input>(input));
}

}  // namespace joist
