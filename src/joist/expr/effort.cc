#include "joist/expr/effort.h"

#include "joist/expr/arena.h"

namespace joist::expr {
namespace {

thread_local int depth = 0;

}  // namespace

void Effort::RaiseSpent() {
  Raise("TimeoutError", "the expression takes more than " + CountOf(kMostSteps, "step"));
}

Descent::Descent() {
  if (depth == kDeepest) {
    Raise("RecursionError", "a value nests deeper than " + CountOf(kDeepest, "level"));
  }
  ++depth;
}

Descent::~Descent() { --depth; }

}  // namespace joist::expr
