#include "lang/format.h"
#include "runtime/data/file.h"
#include "runtime/session/compiled.h"
#include "runtime/session/groups.h"
#include "runtime/session/halves.h"

namespace bayes {
namespace {

using session::Run;

/// The inputs outlive the run, so they need no copy.
std::shared_ptr<const session::Supplies> borrow(const Inputs& inputs, const std::string& directory) {
  return std::make_shared<const session::Supplies>(
      std::shared_ptr<const Inputs>(std::shared_ptr<const Inputs>(), &inputs), directory);
}

/// What stops the script from starting.
std::optional<Diagnostic> obstacle(const lang::Program& program, const Inputs& inputs) {
  return program.errors.empty() ? session::undeclared_input(program, inputs) : program.errors.front();
}

bool is_directive(std::string_view comment) {
  return comment.starts_with("#!") || comment.starts_with("#=") || comment.starts_with("#:");
}

}  // namespace

Script::Script(std::string source, std::string name, std::string directory)
    : compiled_(std::make_shared<const Compiled>(
          Compiled{session::parse({std::move(source), std::move(name)}), std::move(directory)})) {}

Script Script::load(const std::string& path) {
  try {
    std::string bytes = read_file(path, path, lang::kMaxSourceBytes);
    const std::size_t slash = path.rfind('/');
    return Script(recode_as_utf8(bytes, path).value_or(std::move(bytes)), path,
                  slash == std::string::npos ? "" : path.substr(0, std::max<std::size_t>(slash, 1)));
  } catch (const Refusal& refusal) {
    throw Error({.message = refusal.what(), .help = refusal.help(), .file = path});
  }
}

const std::string& Script::source() const { return compiled_->program.source.text(); }
const std::string& Script::name() const { return compiled_->program.source.name(); }
const std::string& Script::directory() const { return compiled_->directory; }
const std::vector<Diagnostic>& Script::diagnostics() const { return compiled_->program.errors; }

std::vector<Passage> Script::passages() const {
  const lang::Source& source = compiled_->program.source;
  const auto& statements = compiled_->program.statements;
  std::vector<Passage> passages;
  auto statement = statements.begin();
  std::string gap;
  for (int line = 1; line <= source.line_count(); ++line) {
    const lang::Span span = source.line_span(line);
    std::string_view text = source.slice(span);
    const std::string_view trimmed = text.substr(std::min(text.find_first_not_of(" \t"), text.size()));
    if (is_directive(trimmed)) continue;
    while (statement != statements.end() && statement->span.end < span.begin) ++statement;
    const bool inside =
        statement != statements.end() && statement->span.begin < span.begin && span.end < statement->span.end;
    const auto kind = trimmed.starts_with('#') && !inside ? Passage::Kind::Prose : Passage::Kind::Code;
    gap += '\n';
    if (trimmed.empty()) continue;
    if (kind == Passage::Kind::Prose)
      text = trimmed.substr(std::min(trimmed.find_first_not_of("# "), trimmed.size()));
    if (passages.empty() || passages.back().kind != kind) {
      passages.push_back({kind, std::string(text), line, line});
    } else {
      passages.back().text.append(gap.substr(0, 2)).append(text);
      passages.back().last_line = line;
    }
    gap.clear();
  }
  return passages;
}

Result Script::run(const Inputs& inputs, const Options& options) const {
  if (auto error = obstacle(compiled_->program, inputs)) return {{}, {std::move(*error)}, {}};
  session::Supervision supervision(options);
  Run run{.context = {options, make_fit_cache()}, .supervision = &supervision};
  session::run_in_halves({compiled_, &compiled_->program}, borrow(inputs, directory()), run);
  const lang::Program& program = compiled_->program;
  if (run.result.ok() && run.result.outputs.empty() && !program.statements.empty()) {
    Diagnostic warning = program.source.diagnose(
        program.statements.back().span, "the script ends without showing anything", "add `report` or `plot`");
    warning.severity = Severity::Warning;
    run.result.diagnostics.push_back(std::move(warning));
  }
  return std::move(run.result);
}

void Script::run_by(std::string_view column, const Inputs& inputs, const Options& options,
                    const std::function<void(Result)>& each) const {
  if (auto error = obstacle(compiled_->program, inputs)) return each({{}, {std::move(*error)}, {}});
  session::run_groups({compiled_, &compiled_->program}, borrow(inputs, directory()), std::string(column),
                      options, each);
}

std::vector<Diagnostic> Script::check(const Inputs& inputs, const Options& options) const {
  const session::Supervision supervision(options);
  Run run{
      .context = {options, make_fit_cache(), false}, .result = {{}, diagnostics(), {}}, .carries_on = true};
  if (auto error = session::undeclared_input(compiled_->program, inputs); error && diagnostics().empty())
    run.result.diagnostics.push_back(*error);
  session::Interpreter().run({compiled_, &compiled_->program}, borrow(inputs, directory()), run);
  std::ranges::stable_sort(run.result.diagnostics, {}, &Diagnostic::line);
  return std::move(run.result.diagnostics);
}

std::string Script::formatted() const {
  if (!diagnostics().empty()) throw Error(diagnostics().front());
  return lang::format(compiled_->program);
}

bool is_incomplete(std::string_view source) {
  // A line end closes a statement unless it cannot, so what is left open after one needs more text.
  return session::parse({std::string(source) + '\n', ""}).incomplete;
}

}  // namespace bayes
