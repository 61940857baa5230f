#include <histedit.h>
#include <langinfo.h>

#include <algorithm>
#include <cerrno>
#include <clocale>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "bayes/render.h"
#include "runtime/cli/repl/line_source.h"

namespace bayes::cli {
namespace {

constexpr int kHistorySize = 2000;

/// libedit drops every character that the locale lacks, and scripts are always UTF-8.
void use_utf8_locale() {
  if (std::setlocale(LC_CTYPE, "") != nullptr && std::string_view(nl_langinfo(CODESET)) == "UTF-8") return;
  static_cast<void>(std::setlocale(LC_CTYPE, "C.UTF-8"));
}

/// Empty for none.
std::string history_path() {
  if (const char* chosen = std::getenv("BAYES_HISTORY")) return chosen;
  const char* home = std::getenv("HOME");
  return home != nullptr ? std::string(home) + "/.bayes_history" : "";
}

std::string common_start(const std::vector<std::string>& words) {
  const std::string& first = words.front();
  std::size_t length = first.size();
  for (const std::string& word : words) {
    length = std::min<std::size_t>(length, std::ranges::mismatch(first, word).in1 - first.begin());
  }
  while (length > 0 && (static_cast<unsigned char>(first[length]) & 0xC0U) == 0x80U) --length;
  return first.substr(0, length);
}

class TerminalLines : public LineSource {
 public:
  explicit TerminalLines(Completer completer)
      : completer_(std::move(completer)),
        editor_(el_init("bayes", stdin, stdout, stderr), el_end),
        history_(history_init(), history_end) {
    history(history_.get(), &event_, H_SETSIZE, kHistorySize);
    history(history_.get(), &event_, H_SETUNIQUE, 1);
    history(history_.get(), &event_, H_LOAD, history_path_.c_str());
    EditLine* editor = editor_.get();
    el_set(editor, EL_CLIENTDATA, this);
    el_set(editor, EL_EDITOR, "emacs");
    el_set(editor, EL_SIGNAL, 1);
    el_set(
        editor, EL_PROMPT, +[](EditLine* e) { return owner_of(e).prompt_; });
    el_set(editor, EL_HIST, history, history_.get());
    el_wset(
        editor, EL_ADDFN, L"complete", L"Complete a word",
        +[](EditLine* e, int /*key*/) { return owner_of(e).complete(); });
    // While a line is being edited Ctrl-C is a key, since a signal that came between two reads would be lost.
    el_set(editor, EL_SETTY, "-d", "-intr", nullptr);
    el_wset(
        editor, EL_ADDFN, L"abandon", L"Abandon the line",
        +[](EditLine* e, int /*key*/) { return owner_of(e).abandon(); });
    for (const auto& [keys, action] : {std::pair{"^I", "complete"},
                                       {"^C", "abandon"},
                                       {"^R", "em-inc-search-prev"},
                                       {"^W", "ed-delete-prev-word"},
                                       {"\\e[3~", "ed-delete-next-char"},
                                       {"\\e[1;5C", "em-next-word"},
                                       {"\\e[1;5D", "ed-prev-word"}}) {
      el_set(editor, EL_BIND, keys, action, nullptr);
    }
    el_source(editor, nullptr);
  }

  Outcome read(const char* prompt, std::string& line) override {
    prompt_ = prompt;
    // Otherwise the prompt comes first, and keys that follow it at once are taken by the terminal driver.
    el_set(editor_.get(), EL_PREP_TERM, 1);
    int count = 0;
    errno = 0;
    abandoned_ = false;
    const char* typed = el_gets(editor_.get(), &count);
    if (typed == nullptr)
      return abandoned_ || (count < 0 && errno == EINTR) ? Outcome::Interrupt : Outcome::End;
    line = typed;
    line.erase(line.find_last_not_of("\r\n") + 1);
    if (line.find_first_not_of(' ') != std::string::npos) {
      history(history_.get(), &event_, H_ENTER, line.c_str());
      history(history_.get(), &event_, H_SAVE, history_path_.c_str());
    }
    return Outcome::Line;
  }

 private:
  static TerminalLines& owner_of(EditLine* editor) {
    void* self = nullptr;
    el_get(editor, EL_CLIENTDATA, &self);
    return *static_cast<TerminalLines*>(self);
  }

  unsigned char abandon() {
    abandoned_ = true;
    return CC_EOF;
  }

  /// Inserts what all the choices share, or else lists them.
  unsigned char complete() {
    const LineInfo* line = el_line(editor_.get());
    const Completions found = completer_(std::string(line->buffer, line->cursor));
    if (found.words.empty()) return CC_REFRESH_BEEP;
    const std::string shared = common_start(found.words);
    if (shared.size() > found.stem.size()) {
      el_insertstr(editor_.get(), &shared[found.stem.size()]);
      return CC_REFRESH;
    }
    if (found.words.size() == 1) return CC_REFRESH;
    std::string words;
    for (const std::string& word : found.words) words += printable(word) + ' ';
    int width = 0;
    el_get(editor_.get(), EL_GETTC, "co", &width, nullptr);
    static_cast<void>(std::fputs(('\n' + wrapped(words, std::max(width - 1, 20), 2)).c_str(), stdout));
    return CC_REDISPLAY;
  }

  Completer completer_;
  std::unique_ptr<EditLine, decltype(&el_end)> editor_;
  std::unique_ptr<History, decltype(&history_end)> history_;
  std::string history_path_ = history_path();
  HistEvent event_{};
  const char* prompt_ = "";
  bool abandoned_ = false;
};

}  // namespace

std::unique_ptr<LineSource> terminal_lines(Completer completer) {
  use_utf8_locale();
  return std::make_unique<TerminalLines>(std::move(completer));
}

}  // namespace bayes::cli
