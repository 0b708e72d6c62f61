// Times one reader or writer on one thread, and prints the count of rows and the CPU seconds.
//
//   formats_rate read FILE MODEL     reads FILE as rows of MODEL's schema
//   formats_rate write FILE MODEL    writes MODEL's rows, which are loaded first, to FILE

#include <ctime>
#include <iostream>
#include <string>
#include <vector>

#include "joist/base/error.h"
#include "joist/base/format.h"
#include "joist/formats/table.h"

namespace joist::formats {
namespace {

double CpuSeconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

void ForEachRow(const std::string& path, const ReadOptions& options, auto visit) {
  const auto reader = OpenTable(path, options);
  Row row;
  for (ReadStatus status; (status = reader->Next(row)) != ReadStatus::kEnd; visit(row)) {
    if (status == ReadStatus::kRejected) throw Error(reader->rejection().detail);
  }
}

void TimeReading(const std::string& path, const std::string& model) {
  const ReadOptions options{.columns = ColumnsOf(OpenTable(model)->schema())};
  const double start = CpuSeconds();
  std::size_t count = 0;
  ForEachRow(path, options, [&](const Row&) { ++count; });
  std::cout << Formatted("{} {}\n", count, CpuSeconds() - start);
}

void TimeWriting(const std::string& path, const std::string& model) {
  std::vector<Row> rows;
  ForEachRow(model, {}, [&](const Row& row) { rows.push_back(row); });
  const double start = CpuSeconds();
  const auto out = storage::FileSystemFor(path).Create(path, storage::Durability::kNone);
  const auto writer = MakeTableWriter(FormatFromName(path).value(), *out, rows.at(0).schema());
  for (const Row& row : rows) writer->Write(row);
  writer->Finish();
  out->Close();
  std::cout << Formatted("{} {}\n", rows.size(), CpuSeconds() - start);
}

}  // namespace
}  // namespace joist::formats

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() != 3 || (arguments[0] != "read" && arguments[0] != "write")) {
    std::cerr << "usage: formats_rate read|write FILE MODEL\n";
    return 2;
  }
  const auto time =
      arguments[0] == "read" ? joist::formats::TimeReading : joist::formats::TimeWriting;
  time(arguments[1], arguments[2]);
}
