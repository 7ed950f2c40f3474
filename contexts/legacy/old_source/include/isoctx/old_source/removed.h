/* What is not bridged: each use stops the compiler with a message that names the replacement. */
#pragma once
#pragma GCC system_header

#define ISOCTX_OLD_PRAGMA(words) _Pragma(#words)
#define ISOCTX_OLD_GONE(message) ISOCTX_OLD_PRAGMA(GCC error message)

#define ISOCTX_OLD_TEXTURES \
  "isoctx: texture references are gone; use cudaCreateTextureObject, or __ldg for linear memory"
#define ISOCTX_OLD_SURFACES "isoctx: surface references are gone; use cudaCreateSurfaceObject"
#define cudaBindTexture(...) ISOCTX_OLD_GONE(ISOCTX_OLD_TEXTURES)
#define cudaBindTexture2D(...) ISOCTX_OLD_GONE(ISOCTX_OLD_TEXTURES)
#define cudaBindTextureToArray(...) ISOCTX_OLD_GONE(ISOCTX_OLD_TEXTURES)
#define cudaGetTextureAlignmentOffset(...) ISOCTX_OLD_GONE(ISOCTX_OLD_TEXTURES)
#define cudaGetTextureReference(...) ISOCTX_OLD_GONE(ISOCTX_OLD_TEXTURES)
#define cudaUnbindTexture(...) ISOCTX_OLD_GONE(ISOCTX_OLD_TEXTURES)
#define cudaBindSurfaceToArray(...) ISOCTX_OLD_GONE(ISOCTX_OLD_SURFACES)
#define cudaGetSurfaceReference(...) ISOCTX_OLD_GONE(ISOCTX_OLD_SURFACES)

#ifdef __CUDACC__
template <class T, int Dimensions = 1, int ReadMode = 0>
struct texture {
  static_assert(Dimensions < 0, ISOCTX_OLD_TEXTURES);
};
template <class T, int Dimensions = 1>
struct surface {
  static_assert(Dimensions < 0, ISOCTX_OLD_SURFACES);
};
#endif

#define ISOCTX_OLD_LAUNCHES "isoctx: launches in steps are gone; use cudaLaunchKernel or <<<grid, block>>>"
#define cudaConfigureCall(...) ISOCTX_OLD_GONE(ISOCTX_OLD_LAUNCHES)
#define cudaSetupArgument(...) ISOCTX_OLD_GONE(ISOCTX_OLD_LAUNCHES)
#define cudaLaunch(...) ISOCTX_OLD_GONE(ISOCTX_OLD_LAUNCHES)

#define cudaDevicePropDontCare \
  ISOCTX_OLD_GONE("isoctx: cudaDevicePropDontCare is gone; give cudaChooseDevice a zeroed cudaDeviceProp")

/* The toolkit has its own message for __any, __all and __ballot. */
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700
#define __shfl(...) ISOCTX_OLD_GONE("isoctx: __shfl is gone; use __shfl_sync with a mask")
#define __shfl_up(...) ISOCTX_OLD_GONE("isoctx: __shfl_up is gone; use __shfl_up_sync with a mask")
#define __shfl_down(...) ISOCTX_OLD_GONE("isoctx: __shfl_down is gone; use __shfl_down_sync with a mask")
#define __shfl_xor(...) ISOCTX_OLD_GONE("isoctx: __shfl_xor is gone; use __shfl_xor_sync with a mask")
#endif

#define ISOCTX_OLD_CSRMM2 "isoctx: csrmm2 is gone; use cusparseSpMM"
#define cusparseScsrmm2(...) ISOCTX_OLD_GONE(ISOCTX_OLD_CSRMM2)
#define cusparseDcsrmm2(...) ISOCTX_OLD_GONE(ISOCTX_OLD_CSRMM2)
#define cusparseCcsrmm2(...) ISOCTX_OLD_GONE(ISOCTX_OLD_CSRMM2)
#define cusparseZcsrmm2(...) ISOCTX_OLD_GONE(ISOCTX_OLD_CSRMM2)

#define ISOCTX_OLD_CSRSV "isoctx: csrsv is gone; use cusparseSpSV_analysis and cusparseSpSV_solve"
#define cusparseScsrsv_analysis(...) ISOCTX_OLD_GONE(ISOCTX_OLD_CSRSV)
#define cusparseDcsrsv_analysis(...) ISOCTX_OLD_GONE(ISOCTX_OLD_CSRSV)
#define cusparseCcsrsv_analysis(...) ISOCTX_OLD_GONE(ISOCTX_OLD_CSRSV)
#define cusparseZcsrsv_analysis(...) ISOCTX_OLD_GONE(ISOCTX_OLD_CSRSV)
#define cusparseScsrsv_solve(...) ISOCTX_OLD_GONE(ISOCTX_OLD_CSRSV)
#define cusparseDcsrsv_solve(...) ISOCTX_OLD_GONE(ISOCTX_OLD_CSRSV)
#define cusparseCcsrsv_solve(...) ISOCTX_OLD_GONE(ISOCTX_OLD_CSRSV)
#define cusparseZcsrsv_solve(...) ISOCTX_OLD_GONE(ISOCTX_OLD_CSRSV)

#define ISOCTX_OLD_TO_DENSE "isoctx: csr2dense and csc2dense are gone; use cusparseSparseToDense"
#define cusparseScsr2dense(...) ISOCTX_OLD_GONE(ISOCTX_OLD_TO_DENSE)
#define cusparseDcsr2dense(...) ISOCTX_OLD_GONE(ISOCTX_OLD_TO_DENSE)
#define cusparseCcsr2dense(...) ISOCTX_OLD_GONE(ISOCTX_OLD_TO_DENSE)
#define cusparseZcsr2dense(...) ISOCTX_OLD_GONE(ISOCTX_OLD_TO_DENSE)
#define cusparseScsc2dense(...) ISOCTX_OLD_GONE(ISOCTX_OLD_TO_DENSE)
#define cusparseDcsc2dense(...) ISOCTX_OLD_GONE(ISOCTX_OLD_TO_DENSE)
#define cusparseCcsc2dense(...) ISOCTX_OLD_GONE(ISOCTX_OLD_TO_DENSE)
#define cusparseZcsc2dense(...) ISOCTX_OLD_GONE(ISOCTX_OLD_TO_DENSE)

#define ISOCTX_OLD_TO_SPARSE "isoctx: dense2csr and dense2csc are gone; use cusparseDenseToSparse_convert"
#define cusparseSdense2csr(...) ISOCTX_OLD_GONE(ISOCTX_OLD_TO_SPARSE)
#define cusparseDdense2csr(...) ISOCTX_OLD_GONE(ISOCTX_OLD_TO_SPARSE)
#define cusparseCdense2csr(...) ISOCTX_OLD_GONE(ISOCTX_OLD_TO_SPARSE)
#define cusparseZdense2csr(...) ISOCTX_OLD_GONE(ISOCTX_OLD_TO_SPARSE)
#define cusparseSdense2csc(...) ISOCTX_OLD_GONE(ISOCTX_OLD_TO_SPARSE)
#define cusparseDdense2csc(...) ISOCTX_OLD_GONE(ISOCTX_OLD_TO_SPARSE)
#define cusparseCdense2csc(...) ISOCTX_OLD_GONE(ISOCTX_OLD_TO_SPARSE)
#define cusparseZdense2csc(...) ISOCTX_OLD_GONE(ISOCTX_OLD_TO_SPARSE)

#define ISOCTX_OLD_AXPYI "isoctx: axpyi is gone; use cusparseAxpby"
#define cusparseSaxpyi(...) ISOCTX_OLD_GONE(ISOCTX_OLD_AXPYI)
#define cusparseDaxpyi(...) ISOCTX_OLD_GONE(ISOCTX_OLD_AXPYI)
#define cusparseCaxpyi(...) ISOCTX_OLD_GONE(ISOCTX_OLD_AXPYI)
#define cusparseZaxpyi(...) ISOCTX_OLD_GONE(ISOCTX_OLD_AXPYI)

#define ISOCTX_OLD_DOTI "isoctx: doti and dotci are gone; use cusparseSpVV"
#define cusparseSdoti(...) ISOCTX_OLD_GONE(ISOCTX_OLD_DOTI)
#define cusparseDdoti(...) ISOCTX_OLD_GONE(ISOCTX_OLD_DOTI)
#define cusparseCdoti(...) ISOCTX_OLD_GONE(ISOCTX_OLD_DOTI)
#define cusparseZdoti(...) ISOCTX_OLD_GONE(ISOCTX_OLD_DOTI)
#define cusparseCdotci(...) ISOCTX_OLD_GONE(ISOCTX_OLD_DOTI)
#define cusparseZdotci(...) ISOCTX_OLD_GONE(ISOCTX_OLD_DOTI)

#define ISOCTX_OLD_ROTI "isoctx: roti is gone; use cusparseRot"
#define cusparseSroti(...) ISOCTX_OLD_GONE(ISOCTX_OLD_ROTI)
#define cusparseDroti(...) ISOCTX_OLD_GONE(ISOCTX_OLD_ROTI)

#define ISOCTX_OLD_GTHRZ "isoctx: gthrz is gone; use cusparseGather, then cusparseScatter with zeros"
#define cusparseSgthrz(...) ISOCTX_OLD_GONE(ISOCTX_OLD_GTHRZ)
#define cusparseDgthrz(...) ISOCTX_OLD_GONE(ISOCTX_OLD_GTHRZ)
#define cusparseCgthrz(...) ISOCTX_OLD_GONE(ISOCTX_OLD_GTHRZ)
#define cusparseZgthrz(...) ISOCTX_OLD_GONE(ISOCTX_OLD_GTHRZ)

#define ISOCTX_OLD_GTHR "isoctx: gthr is gone; use cusparseGather"
#define cusparseSgthr(...) ISOCTX_OLD_GONE(ISOCTX_OLD_GTHR)
#define cusparseDgthr(...) ISOCTX_OLD_GONE(ISOCTX_OLD_GTHR)
#define cusparseCgthr(...) ISOCTX_OLD_GONE(ISOCTX_OLD_GTHR)
#define cusparseZgthr(...) ISOCTX_OLD_GONE(ISOCTX_OLD_GTHR)

#define ISOCTX_OLD_SCTR "isoctx: sctr is gone; use cusparseScatter"
#define cusparseSsctr(...) ISOCTX_OLD_GONE(ISOCTX_OLD_SCTR)
#define cusparseDsctr(...) ISOCTX_OLD_GONE(ISOCTX_OLD_SCTR)
#define cusparseCsctr(...) ISOCTX_OLD_GONE(ISOCTX_OLD_SCTR)
#define cusparseZsctr(...) ISOCTX_OLD_GONE(ISOCTX_OLD_SCTR)
