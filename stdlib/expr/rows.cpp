// Picking rows from a formula.

#include "stdlib/expr/node.h"
#include "stdlib/expr/node_memo.h"

namespace bayes {
namespace {

Expr column_rows(const Expr& column, const Indices& picked) {
  if (picked.size() == 1) return column.estimate(picked[0]);
  if (!column.errors().empty()) {
    std::vector<Estimate> estimates(picked.size());
    for (std::size_t i = 0; i < picked.size(); ++i) estimates[i] = column.estimate(picked[i]);
    return Expr::column(estimates);
  }
  const auto all = column.values();
  std::vector<double> values(picked.size());
  for (std::size_t i = 0; i < picked.size(); ++i) values[i] = all[picked[i]];
  return Expr::column(std::move(values));
}

Expr grouped_rows(const Expr& total, const Indices& picked) {
  std::vector<int> rows;
  std::vector<int> groups;
  for (std::size_t i = 0; i < picked.size(); ++i) {
    const auto members = total.grouping()->rows_of(picked[i]);
    rows.insert(rows.end(), members.begin(), members.end());
    groups.insert(groups.end(), members.size(), static_cast<int>(i));
  }
  if (rows.empty()) return 0.0;
  return sum(total.arg(0).rows(Indices(std::move(rows))),
             std::make_shared<const Grouping>(std::move(groups), picked.size()));
}

Expr pick_rows(const Expr& x, const Indices& picked, NodeMemo<Expr>& done) {
  if (x.size() == 1) return x;
  if (x.op() == Op::Variable) return Expr::variables(x.ids().pick(picked), x.bounds());
  if (x.op() == Op::Column && picked.size() == 1) return x.estimate(picked[0]);
  return done.get(x, [&] {
    if (x.op() == Op::Column) return column_rows(x, picked);
    if (x.op() == Op::Sum) return grouped_rows(x, picked);
    if (x.op() == Op::Select && picked.size() == 1 && x.arg(0).is_constant()) {
      return pick_rows(x.arg(x.arg(0).value(picked[0]) != 0 ? 1 : 2), picked, done);
    }
    OperandList args;
    for (const Expr& arg : x.args()) args.push_back(pick_rows(arg, picked, done));
    return with_args(x, {args.data(), args.size()});
  });
}

}  // namespace

Expr Expr::row(std::size_t i) const {
  return size() == 1 ? *this : rows(Indices::range(static_cast<int>(i), 1));
}

Expr Expr::rows(const Indices& picked) const {
  if (size() == 1 || (picked.is_range() && picked.size() == size())) return *this;
  NodeMemo<Expr> done;
  return pick_rows(*this, picked, done);
}

}  // namespace bayes
