#pragma once

// The folder in which MLTransform saves what it has learnt. docs/ml.md describes it.

#include <string>
#include <vector>

#include "joist/transforms/ml/features/feature.h"

namespace joist::ml {

// What attributes.json holds.
struct Attributes {
  bool keep_scalars = false;
  std::vector<Feature> transforms;
};
JOIST_SCHEMA(Attributes, keep_scalars, transforms);

bool HasArtifacts(const std::string& folder);

// Writes the vocabularies, and last attributes.json. Safe to repeat.
void WriteArtifacts(const std::string& folder, std::vector<Fitted> features, bool keep_scalars);

// These throw Error when a file is missing, damaged or from a later release.
Attributes ReadAttributes(const std::string& folder);
Bytes ReadTokens(const std::string& folder, const Feature& feature);

}  // namespace joist::ml
