#pragma once

// The error for what Python or PyTorch would do and tensorsh cannot. No script may catch one: the
// real program would not have raised, so a handler would go on to an answer that it never gives.

#include "runtime/base/error.h"

namespace tsh {

// The root of a tree of classes apart from BaseException's.
inline constexpr ErrorClass kMissingFeature = {"MissingFeature", nullptr};

// A diagnostic names it as the Python class `Shown`, which tells what kind of thing is missing.
template <const ErrorClass& Shown>
inline constexpr ErrorClass kMissingFeatureShownAs = {Shown.name, &kMissingFeature};

template <const ErrorClass& Shown = kNotImplementedError>
using MissingFeature = ErrorOf<kMissingFeatureShownAs<Shown>>;

constexpr bool is_missing_feature(const ErrorClass& error_class) {
  return error_class.base == &kMissingFeature;
}

}  // namespace tsh
