#pragma once

#include <memory>
#include <string>

#include "joist/storage/rest_client.h"
#include "joist/workflow/spec/document.h"
#include "joist/workflow/workflow.h"

namespace joist::workflow {

// Somewhere else that runs pipelines. Its calls throw Error, with the service's message.
class Service {
 public:
  struct Status {
    std::string state;  // In lower case.
    bool has_ended = false;
    std::string error;
  };

  virtual ~Service() = default;

  // Returns the run's id.
  virtual std::string Start(const Document& document, const Json& parameters) = 0;
  virtual Status Poll(const std::string& id) = 0;
  virtual void Cancel(const std::string& id) = 0;
};

// These throw UsageError for settings that the service lacks or needs. `settings` must outlive it.
std::unique_ptr<Service> KubeflowService(const SubmitSettings& settings);
std::unique_ptr<Service> VertexService(const SubmitSettings& settings);

// JSON calls to one endpoint. A token's file is read for each, because clusters rotate it.
struct Endpoint {
  std::string url;
  std::string token_file;
  storage::Credentials::Kind without_token = storage::Credentials::Kind::kNone;

  Json Call(const storage::RestRequest& request, std::string_view action) const;
};

// The text under `key` in a reply. Throws Error if there is none.
std::string Required(const Json& reply, std::string_view key);

}  // namespace joist::workflow
