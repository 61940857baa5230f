#pragma once

/// The address of a constant that another file defines in namespace bayes, so that a list needs one line for
/// each. The list itself must not be in an unnamed namespace.
#define BAYES_LISTED(Type, name) \
  [] {                           \
    extern const Type name;      \
    return &(name);              \
  }()
