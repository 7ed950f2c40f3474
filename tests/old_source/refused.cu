// Code that isoctx::old_source does not bridge. The compiler must refuse each part, with each message that
// stands in a comment of that part.

#if defined(HOST_CALLS)

void old(void* array) {
  cudaBindTexture(0, samples, array, 16);          // texture references are gone; use cudaCreateTextureObject
  cudaBindSurfaceToArray(image, array);            // surface references are gone; use cudaCreateSurfaceObject
  cudaLaunch("kernel");                            // use cudaLaunchKernel
  cusparseDcsrsv_solve(handle);                    // use cusparseSpSV_analysis
  cusparseScsrmm2(handle);                         // use cusparseSpMM
  cusparseZdense2csr(handle);                      // use cusparseDenseToSparse_convert
  cusparseSroti(handle);                           // use cusparseRot
  cusparseDgthrz(handle);                          // use cusparseGather, then cusparseScatter
  cusparseCdotci(handle);                          // use cusparseSpVV
  cudaDeviceProp wanted = cudaDevicePropDontCare;  // a zeroed cudaDeviceProp
}

#elif defined(REFERENCES)

texture<float, 2, cudaReadModeElementType> samples;  // use cudaCreateTextureObject
surface<void, 2> image;                              // use cudaCreateSurfaceObject

#elif defined(SHUFFLES)

__global__ void old(int* x) { *x = __shfl_down(*x, 1); }  // use __shfl_down_sync with a mask

#elif defined(VOTES)

__global__ void old(int* x) { *x = __any(*x); }  // __any_sync

#endif
