#include "runtime/quadrature/lattice_values.h"

#include <algorithm>
#include <cstring>

#include "stdlib/expr/kernels/wide.h"
#include "stdlib/work/budget.h"

namespace bayes {
namespace {

/// So many nodes' inputs stay in the cache.
constexpr std::size_t kBatchNodes = 2048;

/// Runs are short, so they are copied in whole blocks, which may reach this far beyond them.
constexpr int kBlock = 8;

/// Writes a table's value for each node. The table starts at the index `first` of the axis.
BAYES_WIDE void spread_over(std::span<const Run> runs, std::size_t axis, const double* table, int first,
                            double* __restrict out) {
  for (const Run& run : runs) {
    const double* own = table + (run.index[axis] - first);
    for (int i = 0; i < run.count; i += kBlock) {
      if (axis == kRunAxis)
        std::memcpy(out + i, own + i, kBlock * sizeof(double));
      else
        std::fill_n(out + i, kBlock, *own);
    }
    out += run.count;
  }
}

/// What is then undefined or infinite counts for nothing.
BAYES_WIDE void add_terms(std::span<const Run> runs, std::array<const double*, kMostLatticeAxes> terms,
                          std::array<int, kMostLatticeAxes> first, double* __restrict log_values) {
  for (const Run& run : runs) {
    const double shared = terms[0][run.index[0] - first[0]] + terms[1][run.index[1] - first[1]];
    const double* own = terms[kRunAxis] + (run.index[kRunAxis] - first[kRunAxis]);
    for (int i = 0; i < run.count; ++i) {
      const double total = log_values[i] + (shared + own[i]);
      log_values[i] = total < kInf ? total : -kInf;
    }
    log_values += run.count;
  }
}

}  // namespace

std::size_t nodes_in(std::span<const Run> runs) {
  std::size_t count = 0;
  for (const Run& run : runs) count += run.count;
  return count;
}

Box::Box(std::span<const Run> runs) {
  for (const Run& run : runs) {
    for (std::size_t j = 0; j < kMostLatticeAxes; ++j) {
      least[j] = std::min(least[j], run.index[j]);
      extent[j] = std::max(extent[j], run.index[j] + (j + 1 == kMostLatticeAxes ? run.count : 1));
    }
  }
  for (std::size_t j = 0; j < kMostLatticeAxes; ++j) extent[j] -= least[j];
}

double LatticeFrame::log_volume() const {
  double total = 0;
  for (std::size_t j = 0; j < steps.size(); ++j) total += std::log(steps[j] * factor[j * (steps.size() + 1)]);
  return total;
}

LatticeValues::LatticeValues(const LatticeFrame& frame, const Integrand* f)
    : f_(f),
      frame_(frame),
      unused_(kMostLatticeAxes - frame.steps.size()),
      separated_(f != nullptr && unused_ == 0 && !frame.sheared ? f->separated() : nullptr) {
  for (std::size_t axis = 0; axis < unused_; ++axis) tables_[axis] = {0, 1, {0}, {0}};
}

LatticeValues::Table LatticeValues::table_for(std::size_t axis, int first, int last) const {
  const std::size_t j = axis - unused_;
  Table table{first, static_cast<std::size_t>(last - first + 1)};
  table.stretched.reserve(table.count);
  table.terms.reserve(table.count);
  for (int k = first; k <= last; ++k) {
    table.stretched.push_back(frame_.place(j, k));
    if (f_ != nullptr) table.terms.push_back(frame_.log_slope(j, k));
  }
  if (separated_ == nullptr) return table;
  std::vector<double> places = table.stretched;
  for (double& x : places) x = frame_.centre[j] + frame_.factor[j * (frame_.steps.size() + 1)] * x;
  table.parts = separated_->parts[j].run(places, table.count);
  for (std::size_t k = 0; k < table.count; ++k) table.terms[k] += table.parts[k];
  table.parts.erase(table.parts.begin(), table.parts.begin() + static_cast<std::ptrdiff_t>(table.count));
  table.rows = table.parts.size() / table.count;
  table.parts.resize(table.parts.size() + kBlock);
  return table;
}

void LatticeValues::cover(std::span<const Run> runs, int stride) {
  for (std::size_t axis = unused_; axis < kMostLatticeAxes; ++axis) {
    Table& table = tables_[axis];
    const int end = table.first + static_cast<int>(table.count);
    int least = table.first;
    int most = end - 1;
    for (const Run& run : runs) {
      least = std::min(least, run.index[axis]);
      most = std::max(most, run.index[axis] + (axis == kRunAxis ? stride * (run.count - 1) : 0));
    }
    // Only a flood asks again, and the first time it asks for least.
    const int spare = f_ == nullptr || frame_.shift != 0 ? 0 : table.count == 0 ? 4 : 6 + (most - least) / 2;
    if (least < table.first || most >= end) table = table_for(axis, least - spare, most + spare);
  }
}

std::vector<double> LatticeValues::coordinates(std::span<const Run> runs, int stride) {
  cover(runs, stride);
  return covered_coordinates(runs, stride);
}

std::vector<double> LatticeValues::covered_coordinates(std::span<const Run> runs, int stride) const {
  const std::size_t n = frame_.steps.size();
  const auto stretched = [&](const Run& run, std::size_t axis) {
    return &tables_[axis].stretched[run.index[axis] - tables_[axis].first];
  };
  std::vector<double> points(n * nodes_in(runs));
  double* out = points.data();
  for (std::size_t k = 0; k < n; ++k) {
    for (const Run& run : runs) {
      double offset = 0;
      for (std::size_t j = 0; j <= k && j + 1 < n; ++j)
        offset += frame_.factor[k * n + j] * *stretched(run, unused_ + j);
      if (k + 1 < n) {
        out = std::fill_n(out, run.count, frame_.centre[k] + offset);
        continue;
      }
      const double* z = stretched(run, kRunAxis);
      const double centre = frame_.centre[k];
      const double unit = frame_.factor.back();
      for (int i = 0; i < run.count; ++i)
        *out++ = centre + (offset + unit * z[static_cast<std::ptrdiff_t>(i) * stride]);
    }
  }
  return points;
}

std::unique_ptr<double[]> LatticeValues::covered_parts(std::span<const Run> runs) const {
  const std::size_t count = nodes_in(runs);
  std::size_t rows = 0;
  for (const Table& table : tables_) rows += table.rows;
  auto inputs = std::make_unique_for_overwrite<double[]>(rows * count + kBlock);
  for (std::size_t axis = 0, filled = 0; axis < kMostLatticeAxes; ++axis) {
    const Table& table = tables_[axis];
    for (std::size_t row = 0; row < table.rows; ++row, filled += count)
      spread_over(runs, axis, &table.parts[row * table.count], table.first, &inputs[filled]);
  }
  return inputs;
}

void LatticeValues::evaluate_covered(std::span<const Run> runs, std::span<double> log_values) const {
  const std::size_t count = log_values.size();
  if (separated_ != nullptr)
    separated_->rest.run(covered_parts(runs).get(), count, count, log_values.data());
  else
    (*f_)(covered_coordinates(runs, 1).data(), count, log_values.data());
  add_terms(runs, {tables_[0].terms.data(), tables_[1].terms.data(), tables_[2].terms.data()},
            {tables_[0].first, tables_[1].first, tables_[2].first}, log_values.data());
}

void LatticeValues::evaluate(std::span<const Run> runs, std::vector<double>& log_values) {
  cover(runs, 1);
  // Where each batch starts, among the runs and among the values.
  std::vector<std::array<std::size_t, 2>> starts = {{0, log_values.size()}};
  for (std::size_t r = 0, end = log_values.size(); r < runs.size(); ++r) {
    end += runs[r].count;
    if (end >= starts.back()[1] + kBatchNodes || r + 1 == runs.size()) starts.push_back({r + 1, end});
  }
  log_values.resize(starts.back()[1]);
  const auto batch = [&](std::size_t b) {
    const auto [run, value] = starts[b];
    const auto [next_run, next_value] = starts[b + 1];
    evaluate_covered(runs.subspan(run, next_run - run),
                     std::span(log_values).subspan(value, next_value - value));
  };
  parallel_for(starts.size() - 1, batch,
               kBatchNodes * (separated_ != nullptr ? separated_->rest.cost() + 2 : f_->cost()));
}

}  // namespace bayes
