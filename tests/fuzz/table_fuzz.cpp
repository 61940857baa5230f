// Any bytes give a consistent table or a Refusal.

#include <cstdint>
#include <cstdlib>

#include "runtime/data/table.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  using namespace bayes;
  try {
    const DataTable table = parse_table({reinterpret_cast<const char*>(bytes), size}, "fuzz.csv");
    for (const DataColumn& column : table.columns()) {
      std::size_t rows = 0;
      for (const RowGroup& group : group_rows(column)) rows += column.select(group.rows).size();
      if (rows != table.rows()) std::abort();
    }
  } catch (const Refusal& refusal) {
    // Columns of unequal length are the reader's fault, never the file's.
    if (std::string_view(refusal.what()).starts_with("the columns of")) std::abort();
  }
  return 0;
}
