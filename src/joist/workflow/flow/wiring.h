#pragma once

// How values reach a task's inputs, in the spec's form.

#include <functional>
#include <string>

#include "joist/workflow/flow/flow.h"

namespace joist::workflow {

// A value as one task sees it.
struct Wire {
  Json source;  // An entry for the task's inputs.
  Port port;

  static Wire Constant(Json value, Port port);
  static Wire FromInput(const std::string& name, const Port& port);
  static Wire FromOutput(const std::string& task, const std::string& name, const Port& port);

  // Makes this an input of `task`, which then follows the task that it comes from.
  void Attach(const std::string& name, Json& task) const;
};

// Finds what a reference means for the task being compiled, or refuses it at the node.
using Resolver = std::function<Wire(const Reference&, const YamlNode&)>;

// How many of a reference's words name the value. Any others select fields from it.
std::size_t SizeWithoutFields(const Reference& reference);
// The name under which a value enters a nested DAG, a condition or a piece of text.
std::string ChannelName(const Reference& reference);

void AddDependency(const std::string& earlier, Json& task);

// The port for one of a list of constants, with the type that they share.
Port PortFor(const Json& values);

// Whether a value from one port can go straight into another.
bool Fits(const Port& from, const Port& to);

// An argument for `port`. References within a constant become further inputs of `task`. Only a
// constant is checked against the port, as `what`.
Wire WireArgument(const Argument& argument, const Port& port, std::string_view what,
                  const Resolver& resolve, Json& task);

// Checks a condition's types and writes it as CEL. Each name's value is put in `wires`.
std::string CompileCondition(const Condition& condition, const YamlNode& at,
                             const Resolver& resolve, std::map<std::string, Wire>& wires);

}  // namespace joist::workflow
