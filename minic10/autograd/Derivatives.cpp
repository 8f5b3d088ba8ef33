// The derivatives of the operator table.
#include <numbers>

#include "autograd/Formulas.h"

MINIC10_BEGIN_NAMESPACE
namespace derivatives {

using namespace autograd;

#include "DerivativeDefinitions.inc"

}  // namespace derivatives
MINIC10_END_NAMESPACE
