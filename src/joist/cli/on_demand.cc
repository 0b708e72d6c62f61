// Arrow and gRPC bring over 80 shared libraries, and most runs of `joist` need neither. So the code
// that calls them is linked into two modules (see CMakeLists.txt), and the functions here take the
// place of its entry points. A program built on the SDK links the real ones, and stays one file.

#include <dlfcn.h>

#include <string>
#include <utility>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/cli/commands.h"
#include "joist/formats/parquet.h"
#include "joist/launch/clusters.h"
#include "joist/launch/worker_main.h"

namespace joist {
namespace {

void* FindNamesake(const char* module, void* stand_in) {
  const std::string file = Formatted("libjoist_{}.so", module);
  Dl_info ours = {};
  dladdr(stand_in, &ours);
  void* const handle = dlopen(file.c_str(), RTLD_LAZY);
  void* const found = handle == nullptr ? nullptr : dlsym(handle, ours.dli_sname);
  if (found != nullptr) return found;
  throw Error(Formatted("cannot load {}", file),
              {.cause = dlerror(),  // NOLINT(concurrency-mt-unsafe): glibc's is for each thread.
               .help = "it is part of Joist: run joist where it was built or installed"});
}

// The module's function of the same name.
template <auto StandIn>
auto From(const char* module) {
  static void* const real = FindNamesake(module, reinterpret_cast<void*>(StandIn));
  return reinterpret_cast<decltype(StandIn)>(real);
}

}  // namespace

std::unique_ptr<formats::RowReader> formats::OpenParquet(const std::string& path,
                                                         const ReadOptions& options) {
  return From<OpenParquet>("parquet")(path, options);
}

std::unique_ptr<formats::RowWriter> formats::MakeParquetWriter(storage::OutputStream& out,
                                                               Schema schema,
                                                               const ParquetWriteOptions& options) {
  return From<MakeParquetWriter>("parquet")(out, schema, options);
}

bool PrepareCluster(PipelineOptions& options) { return From<PrepareCluster>("clusters")(options); }

std::unique_ptr<Runner> MakeClusterRunner(const Pipeline& pipeline) {
  return From<MakeClusterRunner>("clusters")(pipeline);
}

int WorkerMain(std::vector<std::string> arguments, portable::StepSource steps) {
  return From<WorkerMain>("clusters")(std::move(arguments), std::move(steps));
}

int cli::ExpansionServiceCommand(Arguments arguments) {
  return From<ExpansionServiceCommand>("clusters")(std::move(arguments));
}

}  // namespace joist
