#pragma once

// The whole embedding API. The library never prints, exits or keeps global state.

#include "bayes/reference.h"
#include "bayes/script.h"
#include "bayes/session.h"
