#pragma once

namespace bayes::cli {

/// Makes the allocator keep the memory that it gets, and get it in huge pages. A first touch of a small page
/// costs more than most uses of it do.
void tune_heap();

}  // namespace bayes::cli
