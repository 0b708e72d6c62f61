#pragma once

// Beam's generated messages. They take seconds to compile, so few files include this.

#include <org/apache/beam/model/fn_execution/v1/beam_fn_api.pb.h>
#include <org/apache/beam/model/fn_execution/v1/beam_provision_api.pb.h>
#include <org/apache/beam/model/job_management/v1/beam_artifact_api.pb.h>
#include <org/apache/beam/model/pipeline/v1/beam_runner_api.pb.h>
#include <org/apache/beam/model/pipeline/v1/schema.pb.h>

#include <string>
#include <string_view>

#include "joist/base/error.h"
#include "joist/portable/message_names.h"

namespace joist::portable {

// A message that travels as bytes within another. Throws Error.
template <typename Message>
Message Parse(std::string_view payload) {
  Message message;
  if (!message.ParseFromString(payload)) {
    throw Error("a " + std::string(message.GetTypeName()) + " from the runner is damaged");
  }
  return message;
}

// An entry of one of a message's maps. Throws Error where protobuf's at() would abort.
template <typename Value>
const Value& At(const google::protobuf::Map<std::string, Value>& map, const std::string& id) {
  const auto found = map.find(id);
  if (found == map.end()) throw Error("the runner's graph refers to \"" + id + "\", and lacks it");
  return found->second;
}

}  // namespace joist::portable
