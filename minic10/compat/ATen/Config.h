// An extension that asks can call none of these libraries through minic10.
#pragma once

#define AT_MKL_ENABLED() 0
#define AT_MKLDNN_ENABLED() 0
#define AT_BUILD_WITH_BLAS() 0
#define AT_BUILD_WITH_LAPACK() 0
