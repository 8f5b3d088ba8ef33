// The operators that only torch runs.
#include <minic10/ops/HostFunctions.h>

#include "ops/Output.h"
#include "ops/Routing.h"

MINIC10_BEGIN_NAMESPACE

using ops::HostCall, ops::HostOperator, ops::unconst;

#include "HostDefinitions.inc"

MINIC10_END_NAMESPACE
