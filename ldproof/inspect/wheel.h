// A wheel as if it were installed.
#pragma once

#include "components/machine.h"
#include "findings/wheel_evidence.h"

namespace ldproof {

struct OpenedWheel {
  std::shared_ptr<const Machine>
      view;  // of the disk, in which it has replaced any installed release of itself
  WheelEvidence evidence;
};

// `python` may be empty. Throws InputError.
OpenedWheel open_wheel(const Machine& real, const std::string& python, const std::string& path);

}  // namespace ldproof
