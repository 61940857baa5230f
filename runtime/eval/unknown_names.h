#pragma once

// Help for a name that means nothing here: the spelling that works, or the nearest one.

#include "runtime/eval/world.h"

namespace bayes::eval {

std::vector<std::string> visible_names(const World& world, RivalId scope);

std::string help_for_name(const World& world, RivalId scope, const Locals* locals, const std::string& name);

/// `others` are further functions that exist, such as the host's.
std::string help_for_call(const World& world, RivalId scope, std::vector<std::string> others,
                          const std::string& name);

}  // namespace bayes::eval
