#pragma once

// Statements. Each leaves one Part, named by its keyword, with a Part inside for each clause.

#include "lang/grammar/expressions.h"

namespace bayes::lang::grammar {

inline bool is_declared(const Builder& builder, std::string_view text) { return builder.is_declared(text); }
inline bool is_report_kind(const Builder& builder, std::string_view text) {
  return builder.vocabulary.is_report_kind(text);
}

// clang-format off
struct statement;

// A keyword is a name like any other when `~` is about to declare it.
struct being_declared : sor<one<'[', '.'>, seq<blanks, one<'~'>>> {};
template <typename Word> struct keyword : seq<node<K::Name, Word, not_at<being_declared>>> {};
template <typename Word, typename... Rules> struct part : node<K::Part, keyword<Word>, blanks, Rules...> {};
template <typename Word> struct flag : node<K::Part, node<K::Name, Word>> {};

struct statement_end : seq<blanks, opt<comment>, sor<one<';'>, line_end, at<one<'}'>>, eof>> {};
struct new_name : name {};
struct equals : lone_equals {};
struct value : seq<blanks, must<equals>, then_must<expression>> {};
struct where : seq<any_space, part<BAYES_WORD("where"), must<expression>>> {};

struct function : node<K::Lambda, parameters, value> {};
struct let : part<BAYES_WORD("let"), must<new_name>, sor<seq<blanks, function>, value>> {};
struct input : part<BAYES_WORD("input"), must<new_name>, opt<at<blanks, one<'='>>, value>> {};
struct data : part<BAYES_WORD("data"), must<new_name>, opt<at<blanks, one<'='>>, value>, opt<where>> {};

struct more : flag<seq<BAYES_WORD("more"), not_at<sor<one<'['>, seq<blanks, one<'=', '<', '>', '!'>>>>>> {};
struct observe : part<BAYES_WORD("observe"), opt<more, blanks>, must<expressions>, opt<where>> {};
struct assume : part<BAYES_WORD("assume"), must<expressions>> {};

struct open_brace : one<'{'> {};
struct close_brace : one<'}'> {};
struct separators : star<sor<one<';'>, comment, line_end, blank, wide_blank>> {};
struct rival : part<BAYES_WORD("model"), must<new_name>, then_must<open_brace>, separators,
                    star<nested<statement>, separators>, must<close_brace>> {};

struct clause_word : sor<BAYES_WORD("of"), BAYES_WORD("loss"), BAYES_WORD("over"), BAYES_WORD("using"),
                         BAYES_WORD("given"), BAYES_WORD("at"), BAYES_WORD("truth"), BAYES_WORD("weights"),
                         BAYES_WORD("to"), BAYES_WORD("vs")> {};
struct clause : node<K::Part, node<K::Name, clause_word>, then_must<expressions>> {};
struct clause_start : sor<seq<blanks, at<clause_word>>, seq<any_space, at<clause_word, not_at<being_declared>>>> {};

// A declared name that is followed by the statement's end, a comma or an operator is the variable.
struct operator_start : sor<utf8::one<',', '+', '*', '/', '^', '<', '>', '=', '!', 0xD7, 0xB7, 0xF7, 0x2260, 0x2264, 0x2265>,
                            minus_sign, dots, and_word, or_word> {};
struct variable_use : seq<word_if<is_declared>, sor<one<'(', '[', '.'>, statement_end, seq<blanks, operator_start>>> {};
struct plotted_variable : seq<word_if<is_declared>, blanks, sor<BAYES_WORD("vs"), BAYES_WORD("to")>> {};
struct kind_argument : sor<digit, one<'{'>, BAYES_WORD("of"), seq<not_at<sor<reserved, clause_word>>, letter>> {};
struct unknown_kind : seq<not_at<sor<clause_word, word_if<is_declared>>>, free_word, at<blanks, kind_argument>> {};
struct kind : seq<not_at<sor<variable_use, plotted_variable>>, flag<sor<word_if<is_report_kind>, unknown_kind>>> {};
struct variant : seq<blanks, not_at<variable_use>, flag<sor<BAYES_WORD("credible"), BAYES_WORD("hpd")>>> {};

struct colon : one<':'> {};
struct action : node<K::Labelled, sor<name, string_literal, node<K::Number, number>>, then_must<colon>,
                     then_must<expression>> {};
struct actions : node<K::Actions, bracketed<'{', gap, star<action, gap, opt<one<',', ';'>, gap>>, must<close_brace>>> {};
struct clause_ahead : seq<at<clause_word>, not_at<variable_use>, not_at<word_if<is_declared>, blanks, clause_word>> {};
struct subject : sor<seq<any_space, actions>, seq<blanks, not_at<clause_ahead>, expressions>> {};
struct show : node<K::Part, keyword<sor<BAYES_WORD("report"), BAYES_WORD("plot")>>, opt<blanks, kind, opt<variant>>,
                   opt<subject>, star<clause_start, clause>> {};

struct declared_as : seq<blanks, one<'~'>, then_must<expression>> {};
struct declaration : node<K::Part, no_keyword, expression, declared_as> {};
struct other_assignment : seq<word, blanks, BAYES_TEXT("<-")> {};

struct statement_form : sor<let, observe, show, input, data, assume, rival,
                            seq<not_at<other_assignment>, sor<declaration, expression>>> {};
struct statement : seq<statement_form, must<statement_end>> {};
// clang-format on

}  // namespace bayes::lang::grammar
