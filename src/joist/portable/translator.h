#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "joist/portable/messages.h"
#include "joist/portable/recipe.h"

namespace joist::portable {

// Adds a graph's steps to Beam's components, each as one transform or a few.
class Translator {
 public:
  struct Settings {
    std::string prefix;       // Of every id.
    bool in_process = false;  // Whether workers will have the pipeline itself.
    bool beam_rows = false;   // Whether Rows with a schema take Beam's row coder.
  };

  Translator(const Pipeline& pipeline, const pb::Environment& environment, Settings settings,
             pb::Components& components);

  // Says that a collection is one that the components hold already.
  void Bind(const Collection& collection, const std::string& id);
  // In the graph's order.
  void Add(const Step& step);

  const std::string& IdOf(const Collection& collection) const { return ids_.at(&collection); }
  // The transforms that are no part of another, each after those that it reads from.
  const std::vector<std::string>& roots() const { return roots_; }
  const std::set<std::string>& requirements() const { return requirements_; }

 private:
  using Role = StepReference::Role;

  void AddParDo(const Step& step);
  void DeclareState(const Step& step, pb::ParDoPayload& payload);
  std::string EncodedAsOutput(const Step& step, std::size_t index);
  void AddWindowInto(const Step& step);
  void AddFlatten(const Step& step);
  void AddGroupByKey(const Step& step);
  void AddTestStream(const Step& step);
  void AddReshuffle(const Step& step, const std::string& name, const std::string& output);

  pb::PTransform& NewTransform(const std::string& name, const char* urn, const std::string& input,
                               const std::string& output, const std::string& parent = {});
  void AddHelper(const std::string& name, const StepReference& reference, const std::string& input,
                 const std::string& output, const std::string& parent = {});
  std::string NewCollection(const std::string& name, const std::string& coder,
                            const std::string& windowing, bool bounded);
  std::string NewCollection(const std::string& name, const Collection& like,
                            const std::string& coder = {});
  const std::string& CoderIdOf(const std::string& collection) const;

  std::string Coder(const char* urn, const std::vector<std::string>& parts = {},
                    const std::string& payload = {});
  std::string CoderOf(const Collection& collection);
  std::string GroupCoder();
  std::string WindowCoder(const WindowFn& fn);
  pb::WindowingStrategy StrategyOf(const Collection& collection);
  std::string Intern(const pb::WindowingStrategy& strategy);

  Recipes recipes_;
  Settings settings_;
  pb::Components& components_;
  std::string environment_;
  std::map<const Collection*, std::string> ids_;
  std::map<std::string, std::string> interned_;  // Ids of coders and strategies, by their bytes.
  std::vector<std::string> roots_;
  std::set<std::string> requirements_;
};

}  // namespace joist::portable
